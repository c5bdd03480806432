//! The annotations that pause a ScaledObject or keep it awake.

use super::BEHAVIOR;
use crate::base::Error;
use crate::document::Node;
use crate::k8s::field::Field;
use crate::k8s::{Gravity, Review};

const PREFIX: &str = "autoscaling.keda.sh/";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Overrides {
    /// KEDA makes no HPA, and leaves the count alone.
    pub(crate) is_paused: bool,
    /// The count that it sets when it pauses.
    pub(crate) paused_replicas: Option<i32>,
    pub(crate) blocks_scale_in: bool,
    pub(crate) blocks_scale_out: bool,
    pub(crate) is_forced_active: bool,
}

impl Overrides {
    pub(in crate::k8s) fn of(object: &Node, review: &Review) -> Self {
        let annotations = Field::root(object, "", review).key("metadata").key("annotations").opaque();
        let annotation = |name: &str| annotations.key(&format!("{PREFIX}{name}"));
        let is_on = |name: &str, effect: &str| {
            let field = annotation(name);
            // KEDA takes whatever is not a boolean for true.
            let is_on = field.scalar().is_some_and(|it| !matches!(it, "false" | "False" | "FALSE" | "f" | "F" | "0"));
            if is_on {
                field.report(Gravity::Doubtful, effect, "remove it to see how it scales otherwise");
            }
            is_on
        };
        let count = annotation("paused-replicas");
        let paused_replicas = count.scalar().and_then(|written| match written.parse() {
            Ok(replicas @ 0..) => {
                count.report(
                    Gravity::Doubtful,
                    format!("pauses scaling at {replicas}"),
                    "remove it when the pause is over",
                );
                Some(replicas)
            }
            _ => count.refuse("is not a count", "write a whole number, like \"0\""),
        });
        Self {
            is_paused: paused_replicas.is_some() || is_on("paused", "pauses scaling, so the count stays as it is"),
            paused_replicas,
            blocks_scale_in: is_on("paused-scale-in", "pauses scaling in, so the count never falls"),
            blocks_scale_out: is_on("paused-scale-out", "pauses scaling out, so the count never rises"),
            is_forced_active: is_on("force-activation", "keeps it awake, so it never goes to zero"),
        }
    }

    /// The `behavior` that KEDA gives the HPA of a ScaledObject with this spec.
    pub(super) fn behavior(self, spec: &Node) -> Option<Node> {
        let (mut behavior, empty) = (spec.at(BEHAVIOR).cloned(), || Node::map([], &spec.origin));
        for (direction, is_blocked) in [("scaleDown", self.blocks_scale_in), ("scaleUp", self.blocks_scale_out)] {
            if is_blocked {
                let behavior = behavior.get_or_insert_with(empty);
                let mut rules = behavior.get(direction).cloned().unwrap_or_else(empty);
                rules.insert("selectPolicy", Node::string("Disabled", &spec.origin));
                behavior.insert(direction, rules);
            }
        }
        behavior
    }

    /// Why there is no HPA to explain, if there is none.
    pub(crate) fn pause(self, object: &Node) -> Option<Error> {
        let (name, effect) = match self.paused_replicas {
            Some(replicas) => ("paused-replicas", format!("holds the count at {replicas}")),
            None => ("paused", "leaves the count as it is".to_owned()),
        };
        let error =
            object.origin_of("metadata.annotations").error(format!("it is paused, so KEDA makes no HPA and {effect}"));
        self.is_paused.then(|| error.fix(format!("remove the annotation `{PREFIX}{name}` to see how it scales")))
    }
}
