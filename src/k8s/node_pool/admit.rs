//! Reads a NodePool as strictly as its schema does.

use super::{ConsolidationPolicy, Disruption, DisruptionReason, NodeBudget, NodePool};
use crate::base::{Millis, Origin, Quantity};
use crate::k8s::cron::five_fields;
use crate::k8s::field::{Field, NOT_NEGATIVE, all};
use crate::k8s::labels::{self, CAPACITY_TYPE, HOSTNAME, LabelRule, NODE_POOL, Operator, Taint};
use crate::k8s::metadata::{self, annotation};
use crate::k8s::workload::CountOrPercent;
use crate::k8s::{Gravity, Object, Review};
use croner::Cron;

const VERSION: &str = "karpenter.sh/v1";
const DEFAULT_BUDGET: CountOrPercent = CountOrPercent::Percent(10);
const DEFAULT_EXPIRY: Millis = Millis::from_secs(720 * 3600);
const MOST_BUDGETS: usize = 50;
const MOST_REQUIREMENTS: usize = 100;

pub(super) fn admit(object: &Object, review: &Review) -> Option<NodePool> {
    let root = Field::root(&object.node, "", review);
    if root.key("apiVersion").scalar()? != VERSION {
        return root.key("apiVersion").refuse(
            "is a version that Karpenter dropped in 1.1",
            format!(
                "write {VERSION}, with `expireAfter` under `template.spec` and the policy WhenEmptyOrUnderutilized"
            ),
        );
    }
    metadata::validate(&object.node, review);
    let spec = root.key("spec");
    spec.required("{template: ...}")?.map(&["template", "disruption", "limits", "weight", "replicas"])?;
    if spec.key("replicas").integer(NOT_NEGATIVE).is_some() {
        let remedy = "describe its nodes under `cluster.groups`, with `min` equal to `max`";
        spec.key("replicas").report(Gravity::Unmodelled, "makes a static pool, which is not simulated", remedy);
    }
    let template = spec.key("template");
    template.required("{spec: ...}")?.map(&["metadata", "spec"])?;
    template.key("metadata").map(&["labels", "annotations"]);
    template.key("metadata").key("labels").entries().iter().for_each(|(_, value)| _ = value.string());
    let node = template.key("spec");
    node.required("{nodeClassRef: ...}")?.map(&[
        "requirements",
        "nodeClassRef",
        "taints",
        "startupTaints",
        "expireAfter",
        "terminationGracePeriod",
    ])?;
    check_node_class(&node.key("nodeClassRef"));
    taints(&node.key("startupTaints"));

    let (requirements, taints) = (requirements(&node.key("requirements")), taints(&node.key("taints")));
    let (disruption, budgets) =
        (disruption(&spec), budgets(&spec.key("disruption").key("budgets"), &object.node.origin));
    let pool = NodePool {
        name: object.id.name.clone(),
        spec: spec.node?.clone(),
        weight: spec.key("weight").integer(1..=100).unwrap_or(0),
        limits: limits(&spec.key("limits")),
        labels: labels::labels_in(template.key("metadata").key("labels").node),
        requirements: requirements?,
        taints,
        disruption,
        budgets: budgets?,
    };
    (!review.is_unusable_since(0)).then_some(pool)
}

fn check_node_class(reference: &Field) {
    let example = "{group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}";
    if reference.required(example).and_then(|it| it.map(&["group", "kind", "name"])).is_some() {
        for (key, example) in [("group", "karpenter.k8s.aws"), ("kind", "EC2NodeClass"), ("name", "default")] {
            reference.key(key).required(example).and_then(Field::string);
        }
    }
}

fn requirements(list: &Field) -> Option<Vec<LabelRule>> {
    let items = list.required("[{key: kubernetes.io/arch, operator: In, values: [amd64]}]")?.items();
    if items.len() > MOST_REQUIREMENTS {
        return list.refuse(format_args!("has more than {MOST_REQUIREMENTS} items"), "keep fewer");
    }
    all(items.iter().map(requirement))
}

fn requirement(item: &Field) -> Option<LabelRule> {
    item.map(&["key", "operator", "values", "minValues"])?;
    let key = labels::current_name(item.key("key").required(CAPACITY_TYPE)?.string()?);
    let operator = item.key("operator").required("In")?.choice(&Operator::ALL)?;
    let (written, fewest) = (item.key("values"), item.key("minValues"));
    let values: Vec<_> = all(written.items().iter().map(|value| value.string().map(str::to_owned)))?;
    if key == HOSTNAME || key == NODE_POOL {
        return item.key("key").refuse("is a label that Karpenter sets itself", "remove this requirement");
    }
    match operator {
        Operator::In if values.is_empty() => return written.refuse("is empty", "list the allowed values"),
        Operator::Gt | Operator::Lt | Operator::Gte | Operator::Lte if !matches!(&values[..], [only] if only.parse::<u32>().is_ok()) =>
        {
            return written.refuse("must be one whole number for this operator", r#"write it like ["4"]"#);
        }
        _ => {}
    }
    let capacity_types = [labels::SPOT, labels::ON_DEMAND, "reserved"].map(|word| (word, ()));
    if key == CAPACITY_TYPE && operator == Operator::In {
        all(written.items().into_iter().map(|value| value.opaque().choice(&capacity_types)))?;
    }
    match fewest.integer(1..=50) {
        Some(count) if operator == Operator::In && count as usize > values.len() => {
            return fewest.refuse("is more than the values that are listed", "lower it, or list more values");
        }
        Some(2..) => fewest.report(
            Gravity::Doubtful,
            "is not simulated",
            "expect Karpenter to pack less tightly, and to replace fewer nodes, where few types would be left",
        ),
        _ => {}
    }
    Some(LabelRule { key: key.to_owned(), operator, values, origin: item.node?.origin.clone() })
}

fn taints(list: &Field) -> Vec<Taint> {
    let taint = |item: &Field| {
        item.map(&["key", "value", "effect", "timeAdded"])?;
        item.key("value").string();
        item.key("key").required("dedicated")?.string()?;
        let effects = ["NoSchedule", "PreferNoSchedule", "NoExecute"].map(|word| (word, ()));
        item.key("effect").required("NoSchedule")?.choice(&effects)?;
        item.node.map(Taint::of)
    };
    list.items().iter().filter_map(taint).collect()
}

fn limits(map: &Field) -> Vec<(String, Quantity)> {
    let limit = |(name, amount): (&str, Field)| {
        if !["cpu", "memory", "nodes"].contains(&name) && !name.contains('/') {
            amount.report(Gravity::Doubtful, "is not simulated", "limit `cpu`, `memory`, `nodes` or a device");
        }
        Some((name.to_owned(), amount.quantity()?))
    };
    map.entries().into_iter().filter_map(limit).collect()
}

fn disruption(spec: &Field) -> Disruption {
    use ConsolidationPolicy::{Balanced, WhenEmpty, WhenEmptyOrUnderutilized};
    let (disruption, template) = (spec.key("disruption"), spec.key("template"));
    disruption.map(&["consolidationPolicy", "consolidateAfter", "budgets"]);
    if disruption.is_set() && !disruption.key("consolidateAfter").is_set() {
        let complaint = "is missing, and is required once `disruption` is written";
        disruption.key("consolidateAfter").report(Gravity::Forgiven, complaint, "add `consolidateAfter: 0s`");
    }
    let policies =
        [("WhenEmptyOrUnderutilized", WhenEmptyOrUnderutilized), ("WhenEmpty", WhenEmpty), ("Balanced", Balanced)];
    let or_never =
        |field: Field| if field.node?.text() == Some("Never") { Some(Millis::NEVER) } else { duration(&field) };
    let annotated = template.node.and_then(|it| annotation(it, "karpenter.sh/do-not-disrupt")?.text());
    Disruption {
        policy: disruption.key("consolidationPolicy").choice(&policies).unwrap_or(WhenEmptyOrUnderutilized),
        consolidate_after: or_never(disruption.key("consolidateAfter")).unwrap_or_default(),
        expire_after: or_never(template.key("spec").key("expireAfter")).unwrap_or(DEFAULT_EXPIRY),
        termination_grace_period: duration(&template.key("spec").key("terminationGracePeriod"))
            .unwrap_or(Millis::NEVER),
        is_annotated: annotated == Some("true"),
    }
}

/// The schema's pattern is `([0-9]+(s|m|h))+`.
fn duration(field: &Field) -> Option<Millis> {
    let is_valid = |written: &str| {
        let is_number = |digits: &str| digits.parse::<u32>().is_ok() && !digits.starts_with('+');
        written.strip_suffix(['s', 'm', 'h']).is_some_and(|rest| rest.split(['s', 'm', 'h']).all(is_number))
    };
    if !is_valid(field.scalar()?) {
        return field.refuse("is not a duration that Karpenter takes", "write whole h, m and s, like 30s, 5m or 720h");
    }
    // All that is left to fail is a length beyond any run.
    Some(field.scalar()?.parse().unwrap_or(Millis::NEVER))
}

fn budgets(list: &Field, pool: &Origin) -> Option<Vec<NodeBudget>> {
    if !list.is_set() {
        return Some(vec![NodeBudget {
            origin: pool.clone(),
            nodes: DEFAULT_BUDGET,
            reasons: Vec::new(),
            schedule: None,
        }]);
    }
    if list.items().len() > MOST_BUDGETS {
        return list.refuse(format_args!("has more than {MOST_BUDGETS} items"), "keep fewer");
    }
    all(list.items().iter().map(budget))
}

fn budget(item: &Field) -> Option<NodeBudget> {
    use DisruptionReason::{Drifted, Empty, Underutilized};
    item.map(&["nodes", "reasons", "schedule", "duration"])?;
    let is_share = |written: &str| !matches!(written.parse(), Err(_) | Ok(CountOrPercent::Percent(101..)));
    let nodes = item.key("nodes").matching(is_share, r#"a count like "5", or a share up to "100%""#);
    let reasons = [("Underutilized", Underutilized), ("Empty", Empty), ("Drifted", Drifted)];
    let reasons = all(item.key("reasons").items().iter().map(|reason| reason.choice(&reasons)))?;
    let (start, length) = (item.key("schedule"), item.key("duration"));
    let schedule = if start.is_set() || length.is_set() {
        let is_whole_minutes = |written: &str| written.parse::<Millis>().is_ok_and(|it| it.0 % 60_000 == 0);
        let whole =
            length.required("8h").and_then(|it| it.matching(is_whole_minutes, "hours and minutes, like 8h or 90m"));
        Some((schedule(start.required("0 9 * * 1-5")?)?, duration(whole.and(Some(&length))?)?))
    } else {
        None
    };
    let nodes = nodes.and_then(|written| written.parse().ok()).unwrap_or(DEFAULT_BUDGET);
    Some(NodeBudget { origin: item.node?.origin.clone(), nodes, reasons, schedule })
}

fn schedule(field: &Field) -> Option<Cron> {
    five_fields().parse(&field.string()?.replace("@midnight", "@daily")).ok().or_else(|| {
        field.refuse("is not a cron schedule", "write minute, hour, day, month and weekday in UTC, like `0 9 * * 1-5`")
    })
}
