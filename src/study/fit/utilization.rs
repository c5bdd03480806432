//! A history without a load: utilization, replicas and the request multiply to one, in cores.

use super::model::cpu_metric;
use super::{Column, ColumnSource, CpuUnit, HealthColumns, Recordings};
use crate::base::{Error, Millis, Origin, Result};
use crate::import::traffic::{TraceFile, TraceOptions};
use crate::k8s::Resource;
use crate::load::{Measured, Trace};
use crate::scenario::{Scenario, Setting};
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

/// The scenario with that product as its load, and the recordings beside it. `None` if the CPU is no utilization.
pub(crate) fn from_utilization(
    scenario: &Scenario,
    [replicas, ready, cpu]: &[ColumnSource; 3],
    unit: Option<CpuUnit>,
    health: &HealthColumns,
) -> Result<Option<(Scenario, Recordings)>> {
    let source = scenario.load_source()?;
    if source.options.column.is_some() || !cpu.is_given() || !replicas.is_given() {
        return Ok(None);
    }
    let mut file = TraceFile::open(&source.path)?;
    let percent = cpu.read("--cpu-column", &source, &mut file)?;
    let is_percent = |trace: &Trace| unit.map_or(trace.measure == Measured::Percent, |unit| unit == CpuUnit::Percent);
    let Some((percent, counts)) =
        percent.filter(is_percent).zip(replicas.read("--replicas-column", &source, &mut file)?)
    else {
        return Ok(None);
    };
    let ready = ready.read("--ready-column", &source, &mut file)?;
    // A load in cores has no requests that a number of errors could be a share of.
    let health = health.read(&source, &mut file)?;
    if health.errors.is_some() && !health.errors_are_shares {
        return Ok(None);
    }
    let serving = ready.as_ref().unwrap_or(&counts);
    let (pods, used) =
        (Column::recorded(serving, serving.zero - percent.zero, 1.0), Column::recorded(&percent, Millis::ZERO, 1.0));

    let setting =
        |path: &str, value: &str| Setting::new(&source.workload.key(path), value, &Origin::flag("--cpu-column"));
    let in_cores = |shapes: &str| scenario.amended(&[setting("load.unit", "cores")?, setting("load.shapes", shapes)?]);
    let probe = in_cores("[{constant: 0}]")?
        .amended(&[Setting::new("duration", "1m", &Origin::flag("--cpu-column"))?])?
        .plan()?;
    let config = &probe.services[probe.place_of(&source.workload.name).unwrap_or(0)].config;
    let only =
        config.scalers.hpa.as_ref().and_then(|hpa| cpu_metric(hpa, config.pod())).and_then(|(container, _)| container);
    let request = config.pod().request(&Resource::Cpu, only).filter(|milli| *milli > 0).ok_or_else(|| {
        Error::new("the CPU is in percent of the request, but not every container has one")
            .fix("give the request, like --set workload.requests.cpu=500m")
    })?;

    let mut table = String::from("time,cores\n");
    for time in used.times(Millis::ZERO..percent.duration) {
        let Some((used, pods)) = used.at(time).zip(pods.at(time)) else { continue };
        let _ = writeln!(table, "{},{}", (percent.zero + time).as_secs(), used * pods * request as f64 / 100_000.0);
    }
    let (mut product, path) = (TraceFile::of_text(table, &Origin::file(&source.path)), Path::new("-"));
    let options = TraceOptions { file: Some(path.to_owned()), ..TraceOptions::default() };
    scenario.files().hold_trace(path, &options, Arc::new(product.load(&options)?));
    let paths = [&replicas.file, &cpu.file].into_iter().flatten().chain([&source.path]).cloned().collect();
    let recordings = Recordings { replicas: Some(counts), ready, cpu: None, health, paths, piped: Some(product) };
    Ok(Some((in_cores(r#"[{trace: {file: "-"}}]"#)?, recordings)))
}
