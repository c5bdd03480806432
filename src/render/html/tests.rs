use super::*;
use crate::base::Millis;
use crate::render::blocks::Table;
use crate::render::time_chart::{Mark, Panel, Role, TimeChart};
use crate::results::Track;
use crate::results::history::Remark;

#[test]
fn markup_in_any_text_is_escaped() {
    let name = || "</script><img src=x>".to_owned();
    let duration = Millis::from_secs(60);
    let remarks = vec![Remark { text: name(), ..Remark::default() }];
    let panel = Panel {
        remarks,
        arguments: Some(name()),
        ..Panel::new(name()).with(name(), Role::Set, Track::constant(duration, 1.0))
    };
    let marks = vec![Mark { at: Millis::ZERO, label: name() }];
    let (links, folded) = (vec![Link::new(name(), name())], vec![Section::difference(name(), name())]);
    let card = Card { tone: Tone::Bad, title: name(), summary: vec![name()], links, folded_title: "", folded };
    let page = Report {
        title: name(),
        subtitle: name(),
        links: vec![Link::new(name(), name())],
        verdict: Verdict { tone: Tone::Bad, headline: name(), details: vec![name()] },
        key_figures: vec![KeyFigure { label: name(), value: name(), note: name(), tone: Tone::Plain }],
        warnings: vec![name().into(), crate::base::Warning::Doubt(name())],
        sections: vec![
            Section::timeline(name(), &TimeChart { duration, panels: vec![panel], marks, ..TimeChart::default() }),
            Section::table(name(), Table { header: vec![name()], rows: vec![(Tone::Good, vec![name()])] }),
            Section::moments(name(), vec![Bookmark { start: duration, end: duration, title: name(), detail: name() }]),
            Section::code(name(), name()).with_note(name()).with_link(Link::new(name(), name())),
            Section::cards(name(), vec![card]),
        ],
        assumptions: vec![Assumption { key: name(), value: name(), reason: name() }],
        configuration: vec![(name(), name())],
    }
    .render()
    .unwrap();
    assert!(page.matches("img src=x").count() > 20);
    assert!(!page.contains("<img") && !page.contains("innerHTML"));
}

#[test]
fn a_year_of_forty_noisy_series_stays_under_two_megabytes() {
    let duration = Millis::from_secs(365 * 86_400);
    let times = (0..20_000).map(|step| Millis(duration.0 / 20_000 * step));
    let track = Track::of(duration, times.clone().map(|at| (at, (at.0 % 99_991) as f64 / 700.0)));
    let remark = |at: Millis| Remark {
        at,
        until: at + Millis(15_000),
        is_action: true,
        text: format!("cpu is {}% of 60%, so 12 to 15", at.0 % 97),
        ..Remark::default()
    };
    let panel = (0..8).fold(Panel::new("load"), |panel, index| panel.with("v", Role::Variant(index), track.clone()));
    let panels = vec![Panel { remarks: times.map(remark).collect(), ..panel }; 5];
    let sections = vec![Section::timeline("", &TimeChart { duration, panels, ..TimeChart::default() })];
    let size = Report { sections, ..Report::default() }.render().unwrap().len();
    assert!(size < 2_000_000, "{size}");
}
