//! How metrics reach the controller.

use super::{Context, MOST_STEPS, Scope};
use crate::base::{Draws, Millis, Notes, Purpose, Result};
use crate::scenario::format::{PipelineFile, ScenarioFile, WordOr};
use crate::scenario::{Feed, Pipeline, ServicePlan};

/// metrics-server refuses to start with less.
const FINEST_RESOLUTION: Millis = Millis::from_secs(10);
const MOST_SCRAPES_IN_WINDOW: i64 = 1000;

pub(super) fn plan(
    context: &Context<'_>,
    top: &Scope<'_>,
    file: &ScenarioFile,
    services: &[ServicePlan],
    notes: &mut Notes,
) -> Result<Option<Pipeline>> {
    let given = match &file.pipeline {
        Some(WordOr::Word(_)) => return Ok(None),
        Some(WordOr::Map(given)) => *given,
        None => PipelineFile::default(),
    };
    let scope = top.below("pipeline");
    let reads = |is_it: fn(&Feed) -> bool| services.iter().flat_map(|service| &service.config.feeds).any(is_it);
    let reads_resources = reads(|feed| matches!(feed, Feed::Resource { .. }));
    let reads_prometheus = reads(|feed| matches!(feed, Feed::Signal(feed) if feed.scraped));
    let reads_rates = reads(|feed| matches!(feed, Feed::Signal(feed) if feed.scraped && feed.signal.is_counter()));
    let mut period = |key: &str, given: Option<Millis>, default: i64, is_used: bool, reason: &str| {
        let default = Millis::from_secs(default);
        scope.positive(key, scope.or_assume(notes, key, given.or((!is_used).then_some(default)), default, reason))
    };
    let resolution =
        period("resolution", given.resolution, 15, reads_resources, "metrics-server's as shipped; AKS has 60s")?;
    let scrape_interval =
        period("scrapeInterval", given.scrape_interval, 30, reads_prometheus, "the Prometheus Operator's default")?;
    let rate_window =
        period("rateWindow", given.rate_window, 60, reads_rates, "check your adapter's rule: its chart has 5m")?;
    scope.limit_steps("resolution", context.duration, resolution, MOST_STEPS, "scrapes")?;
    scope.limit_steps("scrapeInterval", context.duration, scrape_interval, MOST_STEPS, "scrapes")?;
    if rate_window > scrape_interval * MOST_SCRAPES_IN_WINDOW {
        return Err(scope
            .error("rateWindow", format!("spans more than the limit of {MOST_SCRAPES_IN_WINDOW} scrapes"))
            .fix("shorten it, or lengthen `scrapeInterval`"));
    }
    if reads_resources && resolution < FINEST_RESOLUTION {
        notes.warn(format!(
            "`pipeline.resolution` is {resolution}, but a real metrics-server takes no less than {FINEST_RESOLUTION}"
        ));
    }
    if reads_rates && rate_window < scrape_interval * 2 {
        notes.warn(format!(
            "a rate needs two scrapes in its window, so with `pipeline.rateWindow` {rate_window} and `scrapeInterval` {scrape_interval} \
             it is missing at times or always; make the window at least twice the interval"
        ));
    }

    let longest_used = [(reads_resources, resolution), (reads_prometheus, scrape_interval)]
        .into_iter()
        .filter(|(is_used, _)| *is_used)
        .map(|(_, period)| period)
        .max();
    let offset = longest_used.map_or(Millis::ZERO, |period| {
        let drawn = Millis((Draws::new(context.seed, "", Purpose::ScrapeOffset, 0).uniform() * period.0 as f64) as i64);
        scope.or_assume(notes, "offset", given.offset, drawn, "when scrapes fall, drawn from `seed`")
    });
    let [metrics_server_offset, prometheus_offset] =
        [resolution, scrape_interval].map(|period| Millis(offset.0 % period.0));
    Ok(Some(Pipeline { resolution, metrics_server_offset, scrape_interval, prometheus_offset, rate_window }))
}
