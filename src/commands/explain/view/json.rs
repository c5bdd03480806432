//! Explanations as JSON. A metric's values are whole percents or milli-units, as its `unit` says.

use super::{arithmetic, pace, status};
use crate::base::Notes;
use crate::commands::explain;
use crate::commands::explain::{Dimension, Explanation, Horizontal, Moment, Subject, Threshold};
use crate::controller::cpa;
use crate::controller::hpa::Hpa;
use crate::controller::hpa::ramp::{Ramp, RampEnd, ramp};
use crate::k8s::Autoscaler;
use crate::k8s::cpa::CpaSpec;
use crate::k8s::hpa::{Metric, Target};
use crate::scenario::Plan;
use serde_json::{Map, Value, json};

const MOST_ROWS: usize = 10_000;

/// The keys of one JSON object.
pub(crate) type Keys = Map<String, Value>;

pub(crate) fn explanation(Explanation { autoscaler, subject }: &Explanation) -> Keys {
    let mut keys = identity(autoscaler);
    match subject {
        Subject::Horizontal(subject) => horizontal(&mut keys, autoscaler, subject),
        Subject::Proportional(_, Some(decision)) => proportional(&mut keys, decision),
        Subject::Proportional(spec, None) => by_size(&mut keys, spec),
    }
    keys
}

pub(crate) fn moment(plan: &Plan, moment: &Moment) -> Keys {
    let mut keys = Keys::new();
    add(&mut keys, json!({"workload": plan.services[moment.service].name, "timeSeconds": moment.time.as_secs()}));
    if let Some((_, decision)) = &moment.cpa {
        proportional(&mut keys, decision);
    }
    add(&mut keys, json!({"replicas": moment.replicas}));
    keys.extend(moment.recorded.map(|recorded| ("recordedReplicas".to_owned(), recorded.into())));
    if let Some(hpa) = &moment.hpa {
        let evaluation = hpa.decision().evaluation();
        let hold = evaluation.and_then(|evaluation| evaluation.hold).map(|hold| {
            json!({"replicas": hold.replicas, "sinceSeconds": hold.since.as_secs(), "expiresSeconds": hold.expires.as_secs()})
        });
        let conditions: Keys = status::reasons(hpa).map(|(kind, reason)| (kind.to_owned(), reason.into())).collect();
        add(&mut keys, json!({"currentReplicas": hpa.decision().current}));
        decision(&mut keys, hpa);
        let stabilized = evaluation.map(|evaluation| evaluation.stabilized);
        add(&mut keys, json!({"stabilized": stabilized, "hold": hold, "conditions": conditions}));
    }
    keys
}

/// One answer as it is, or several under `answers`.
pub(crate) fn document(mut answers: Vec<Keys>, notes: &Notes) -> Keys {
    let mut keys = match answers.len() {
        1 => answers.remove(0),
        _ => Keys::from_iter([("answers".to_owned(), answers.into())]),
    };
    add(&mut keys, json!({"assumptions": notes.assumptions, "warnings": notes.warnings}));
    keys
}

fn add(keys: &mut Keys, object: Value) {
    if let Value::Object(more) = object {
        keys.extend(more);
    }
}

fn identity(autoscaler: &Autoscaler) -> Keys {
    let mut keys = Keys::new();
    add(
        &mut keys,
        json!({"kind": autoscaler.kind.to_string(), "name": autoscaler.name, "workload": autoscaler.target.name}),
    );
    keys
}

fn horizontal(keys: &mut Keys, autoscaler: &Autoscaler, subject: &Horizontal) {
    let Horizontal { hpa, keda, count, decided, status, .. } = subject;
    let (spec, min, max) = (hpa.spec(), hpa.spec().min_replicas, hpa.spec().max_replicas);
    add(keys, json!({"minReplicas": min, "maxReplicas": max}));
    if let Some(decided) = decided {
        add(keys, json!({"replicas": decided.asked_for(), "currentReplicas": decided.replicas}));
        add(keys, json!({"firstStep": decided.hpa.decision().replicas}));
        decision(keys, &decided.hpa);
    }
    if let Some(status) = status {
        add(
            keys,
            json!({"status": {"currentReplicas": status.current_replicas, "desiredReplicas": status.desired_replicas}}),
        );
    }
    if let Some(keda) = keda {
        add(keys, json!({"generatedHpa": autoscaler.generated_hpa(keda)}));
    }
    let held = subject.held_by_partitions();
    let hpa = held.as_ref().unwrap_or(hpa);
    let max = hpa.spec().max_replicas;
    let mut counts = explain::counts_to_show(hpa.spec(), MOST_ROWS);
    if let Some((count, Err(place))) =
        count.filter(|count| (min..=max).contains(count)).map(|count| (count, counts.binary_search(&count)))
    {
        counts.insert(place, count);
    }
    let row = |row: &Threshold| {
        let metric = &spec.metrics[row.metric];
        json!({"metric": metric.name(), "replicas": row.replicas, "upAt": row.up.map(|edge| edge.level),
            "downAt": row.down.map(|edge| edge.level), "unit": unit(metric)})
    };
    add(keys, json!({"thresholds": explain::thresholds(hpa, &counts).iter().map(row).collect::<Vec<_>>()}));
    add(keys, json!({"secondsToMax": seconds(ramp(hpa, min, max)), "secondsToMin": seconds(ramp(hpa, max, min))}));
}

fn seconds(ramp: Ramp) -> Option<f64> {
    match ramp.end {
        RampEnd::Arrives(time) => Some(time.as_secs()),
        RampEnd::Stuck(_) | RampEnd::Abandoned(_) => None,
    }
}

fn unit(metric: &Metric) -> &'static str {
    if matches!(metric.target, Target::Utilization(_)) { "percent" } else { "milli" }
}

/// The arithmetic of the latest sync.
fn decision(keys: &mut Keys, hpa: &Hpa) {
    let (metrics, decision) = (&hpa.spec().metrics, hpa.decision());
    let evaluation = decision.evaluation();
    let each = metrics.iter().zip(&decision.metrics).map(|(metric, proposal)| match proposal {
        Ok(proposal) => {
            let pods = proposal.pods;
            json!({"metric": metric.name(), "unit": unit(metric), "current": proposal.level, "target": metric.target.level(),
                "replicas": proposal.replicas,
                "pods": {"counted": pods.ready, "unready": pods.unready, "missing": pods.missing, "ignored": pods.ignored}})
        }
        Err(cause) => json!({"metric": metric.name(), "unreadable": arithmetic::unreadable(*cause)}),
    });
    add(
        keys,
        json!({
            "wanted": evaluation.map(|evaluation| evaluation.wanted),
            "winner": evaluation.map(|evaluation| metrics[evaluation.winner].name()),
            "limit": evaluation.and_then(|evaluation| evaluation.limit).map(|limit| pace::limit(hpa, limit)),
            "metrics": each.collect::<Vec<_>>(),
        }),
    );
}

fn proportional(keys: &mut Keys, decision: &cpa::Decision) {
    let cpa::Decision { replicas, size, by_nodes, by_cores } = decision;
    add(
        keys,
        json!({"replicas": replicas, "nodes": size.nodes, "cores": size.cores, "byNodes": by_nodes.replicas, "byCores": by_cores.replicas}),
    );
}

fn by_size(keys: &mut Keys, spec: &CpaSpec) {
    for dimension in Dimension::used_by(spec) {
        keys.insert(format!("{}Ranges", dimension.noun()), json!(explain::size_ranges(spec, dimension, MOST_ROWS)));
    }
}
