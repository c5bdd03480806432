//! A change as a report offers it to copy. The texts are those of the files beside the report, or they are left out.

use crate::edit::{Changes, MANIFEST, PATCH, SCHEDULE, Subject, UNDO};
use crate::render::configuration::can_be_shared;
use crate::render::html::{Link, Section};

const PRIVATE: &str = "This page may be shared, so it leaves out what could hold a credential, an address or a path. The file has all of it.";

/// The files that make a change and take it back.
pub(crate) fn files(changes: &Changes) -> Vec<&'static str> {
    if changes.deliveries.is_empty() { vec![PATCH, UNDO] } else { vec![PATCH, SCHEDULE, UNDO] }
}

/// The patches, and any schedule that goes with them. `caveats` say what else it takes to get the figures of the report.
pub(crate) fn patches(changes: &Changes, caveats: &[String]) -> Vec<Section> {
    let patches = section(
        "The change as patches",
        Some(changes.caution() + &changes.patches()).filter(|it| can_be_shared(it)),
        caveats,
    );
    let patches = patches.with_link(Link::to(PATCH)).with_link(Link::to(UNDO));
    match changes.schedules() {
        None => vec![patches],
        Some(yaml) => vec![
            patches.with_note("Apply them only together with the schedule below."),
            section("The schedule", can_share_schedules(changes).then_some(yaml), &[]).with_link(Link::to(SCHEDULE)),
        ],
    }
}

/// `None` if a workload changes whose manifest was not given. That can only be patched.
pub(crate) fn manifests(changes: &Changes, caveats: &[String]) -> Option<Section> {
    let is_whole = changes.each.iter().all(|it| it.objects.is_some() || matches!(it.subject, Subject::Autoscaler(..)));
    let yaml = (can_be_shared(&changes.manifests()) && can_share_schedules(changes))
        .then(|| changes.manifests_and_schedules());
    is_whole.then(|| section("The change as whole manifests", yaml, caveats).with_link(Link::to(MANIFEST)))
}

fn can_share_schedules(changes: &Changes) -> bool {
    let mut objects = changes.deliveries.iter().filter(|it| !it.is_all_generated()).flat_map(|it| &it.objects);
    objects.all(|object| can_be_shared(&object.to_yaml()))
}

/// `None` stands for a text that a report may not hold.
pub(crate) fn section(title: &str, yaml: Option<String>, caveats: &[String]) -> Section {
    let mut section = match yaml {
        Some(yaml) => Section::code(title, yaml),
        None => Section::sentences(title, vec![PRIVATE.to_owned()]),
    };
    for caveat in caveats {
        section = section.with_note(format!("Note that {caveat}."));
    }
    section
}
