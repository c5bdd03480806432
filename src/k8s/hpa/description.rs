//! The output of `kubectl describe hpa`, as the objects that it describes.

use super::{KIND, VERSION};
use crate::base::{Result, text};
use crate::document::Source;
use serde_json::{Value, json};

/// The HPAs as JSON, each on the line where its description begins; `None` for any other text.
pub(in crate::k8s) fn from_description(source: &Source) -> Result<Option<Source>> {
    // Every dump has `ownerReferences`, and must not be copied for that.
    if source.text.split("Reference").skip(1).all(|rest| rest.starts_with('s')) {
        return Ok(None);
    }
    // It comes from a terminal, often by way of a chat.
    let pasted = anstream::adapter::strip_str(&source.text).to_string().replace('\u{a0}', " ");
    let has_line = |start| pasted.lines().any(|line| line.trim_start().starts_with(start));
    if !has_line("Reference:") || !has_line("Max replicas:") {
        return Ok(None);
    }
    let (mut objects, mut section, mut direction) = (Vec::new(), "", "scaleUp");
    for (line, number) in pasted.lines().map(str::trim).zip(1..) {
        let (key, value) = line.split_once(':').map_or((line, ""), |(key, value)| (key, value.trim()));
        if key == "Name" {
            objects.push((number, json!({"apiVersion": VERSION, "kind": KIND, "metadata": {"name": value}})));
            section = "";
        }
        let Some((_, hpa)) = objects.last_mut() else { continue };
        let words: Vec<&str> = line.split_whitespace().collect();
        let whole = |place: usize| json!(value.split_whitespace().nth(place).and_then(|it| it.parse::<i64>().ok()));
        match (section, key) {
            (_, "Metrics" | "Behavior" | "Conditions" | "Events" | "Labels" | "Annotations") => section = key,
            (_, "Namespace") => hpa["metadata"]["namespace"] = json!(value),
            (_, "Reference") => hpa["spec"]["scaleTargetRef"] = reference(value),
            (_, "Min replicas") => (hpa["spec"]["minReplicas"], section) = (whole(0), ""),
            (_, "Max replicas") => (hpa["spec"]["maxReplicas"], section) = (whole(0), ""),
            (_, "Target CPU utilization" | "Current CPU utilization") => {
                let percent = json!(value.trim_end_matches('%').parse::<i64>().ok());
                hpa["apiVersion"] = json!("autoscaling/v1");
                match key.starts_with("Target") {
                    true => hpa["spec"]["targetCPUUtilizationPercentage"] = percent,
                    false => hpa["status"]["currentCPUUtilizationPercentage"] = percent,
                }
            }
            _ if key.ends_with(" pods") && value.ends_with("desired") => {
                (hpa["status"]["currentReplicas"], hpa["status"]["desiredReplicas"]) = (whole(0), whole(3));
            }
            ("Metrics", _) if !line.is_empty() => {
                let (wanted, seen) = metric(line).ok_or_else(|| {
                    let error = source.origin.at_line(number).error(format!("{} is no metric", text::quoted(line)));
                    error.fix("paste whole lines, or give `kubectl get hpa NAME -o yaml` instead")
                })?;
                push(&mut hpa["spec"]["metrics"], wanted);
                push(&mut hpa["status"]["currentMetrics"], seen);
            }
            ("Behavior", "Scale Up") => direction = "scaleUp",
            ("Behavior", "Scale Down") => direction = "scaleDown",
            ("Behavior", _) => {
                let rules = &mut hpa["spec"]["behavior"][direction];
                match key {
                    "Stabilization Window" => rules["stabilizationWindowSeconds"] = whole(0),
                    "Select Policy" => rules["selectPolicy"] = json!(value),
                    "Tolerance" => rules["tolerance"] = json!(value),
                    "- Type" => {
                        let policy = json!({"type": words.get(2), "value": whole(2), "periodSeconds": whole(4)});
                        push(&mut rules["policies"], policy);
                    }
                    _ => {}
                }
            }
            ("Conditions", _) => {
                if let [kind, status @ ("True" | "False"), reason, message @ ..] = &words[..] {
                    let condition =
                        json!({"type": kind, "status": status, "reason": reason, "message": message.join(" ")});
                    push(&mut hpa["status"]["conditions"], condition);
                }
            }
            _ => {}
        }
    }
    let (mut list, mut line) = ("[".to_owned(), 1);
    for (index, (number, object)) in objects.iter().enumerate() {
        list += &format!("{}{}{object}", if index > 0 { "," } else { "" }, "\n".repeat((number - line) as usize));
        line = *number;
    }
    Ok((!objects.is_empty()).then(|| Source { text: list + "]", origin: source.origin.clone() }))
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}

/// `Deployment/web`.
fn reference(written: &str) -> Value {
    let (kind, name) = written.split_once('/').unwrap_or(("Deployment", written));
    json!({"apiVersion": if kind == "Rollout" { "argoproj.io/v1alpha1" } else { "apps/v1" }, "kind": kind, "name": name})
}

/// A line such as `"queue" on pods:  12 / 30`, as an entry of the spec and one of the status.
fn metric(line: &str) -> Option<(Value, Value)> {
    let (title, values) = line.rsplit_once(':')?;
    let (current, target) = values.split_once(" / ")?;
    let (current, target) = (current.split_whitespace().next()?, target.trim());
    let quoted = title.split('"').nth(1);
    let (kind, key, mut source) = match (title.strip_prefix("resource "), title.split_once("\" on ")) {
        (Some(rest), _) => match (rest.split(' ').next()?, quoted) {
            (name, Some(container)) => {
                ("ContainerResource", "containerResource", json!({"name": name, "container": container}))
            }
            (name, None) => ("Resource", "resource", json!({"name": name})),
        },
        (None, Some((_, "pods"))) => ("Pods", "pods", json!({"metric": {"name": quoted?}})),
        (None, Some((_, object))) => {
            let described = reference(object.split(' ').next()?);
            ("Object", "object", json!({"metric": {"name": quoted?}, "describedObject": described}))
        }
        (None, None) => ("External", "external", json!({"metric": {"name": quoted?}})),
    };
    let (target_type, field) = match target.ends_with('%') {
        true => ("Utilization", "averageUtilization"),
        false if title.ends_with("(target value)") => ("Value", "value"),
        false => ("AverageValue", "averageValue"),
    };
    let amount = |written: &str| written.strip_suffix('%').map_or(json!(written), |it| json!(it.parse::<i64>().ok()));
    let mut seen = source.clone();
    seen["current"][field] = amount(current);
    source["target"] = json!({"type": target_type, field: amount(target)});
    Some((json!({"type": kind, key: source}), json!({"type": kind, key: seen})))
}
