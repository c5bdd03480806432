//! The output of `kubectl describe hpa`, as the objects that it describes.

use super::{ask_for_yaml, unquoted};
use crate::base::{Result, text};
use crate::document::Source;
use crate::k8s::hpa::{KIND, VERSION};
use serde_json::{Value, json};

/// The HPAs as JSON, each on the line where its description begins; `None` if the text describes none.
pub(super) fn read(pasted: &Source) -> Result<Option<Source>> {
    let mut descriptions: Vec<Vec<(&str, u64)>> = Vec::new();
    let mut has_reference = false;
    for (line, number) in pasted.text.lines().map(unquoted).zip(1..) {
        // People cut the lines that name the object.
        let is_reference = line.starts_with("Reference:");
        if descriptions.is_empty() || line.starts_with("Name:") || is_reference && has_reference {
            descriptions.push(Vec::new());
            has_reference = false;
        }
        has_reference |= is_reference;
        descriptions.last_mut().into_iter().for_each(|lines| lines.push((line, number)));
    }
    let is_of_an_hpa = |line: &str| {
        line.starts_with("Min replicas:") || line.starts_with("Max replicas:") || line.ends_with("( current / target )")
    };
    descriptions.retain(|lines| lines.iter().any(|(line, _)| is_of_an_hpa(line)));
    let (mut list, mut line) = ("[".to_owned(), 1);
    for (index, lines) in descriptions.iter().enumerate() {
        let (number, object) = (lines[0].1, object(pasted, lines)?);
        require_whole(pasted, lines, &object)?;
        list += &format!("{}{}{object}", if index > 0 { "," } else { "" }, "\n".repeat((number - line) as usize));
        line = number;
    }
    Ok((!descriptions.is_empty()).then(|| Source { text: list + "]", origin: pasted.origin.clone() }))
}

/// A part that was cut, or that an old `kubectl` does not print, would otherwise get its default.
fn require_whole(pasted: &Source, lines: &[(&str, u64)], hpa: &Value) -> Result<()> {
    let has = |part: &str| lines.iter().any(|(line, _)| line.contains(part));
    let spec = &hpa["spec"];
    let has_cpu_target = has("Target CPU utilization:") && !has("autoscaling.alpha.kubernetes.io/metrics");
    let lacking = match ["Reference:", "Min replicas:", "Max replicas:"].into_iter().find(|label| !has(label)) {
        Some(label) => format!("its line `{label}`"),
        None if spec["metrics"].is_null() && !has_cpu_target => "its metrics".to_owned(),
        None if spec["behavior"].is_null() && has("autoscaling.alpha.kubernetes.io/behavior") => {
            "its behavior".to_owned()
        }
        None => return Ok(()),
    };
    let error =
        pasted.origin.at_line(lines[0].1).error(format!("this output of `kubectl describe hpa` lacks {lacking}"));
    Err(error.fix(ask_for_yaml("hpa", hpa["metadata"]["name"].as_str(), hpa["metadata"]["namespace"].as_str())))
}

fn object(source: &Source, lines: &[(&str, u64)]) -> Result<Value> {
    let (mut hpa, mut section, mut direction) = (json!({"apiVersion": VERSION, "kind": KIND}), "", "scaleUp");
    for &(line, number) in lines {
        let (key, value) = line.split_once(':').map_or((line, ""), |(key, value)| (key, value.trim()));
        let words: Vec<&str> = line.split_whitespace().collect();
        let whole = |place: usize| json!(value.split_whitespace().nth(place).and_then(|it| it.parse::<i64>().ok()));
        match (section, key) {
            (_, "Metrics" | "Behavior" | "Conditions" | "Events" | "Labels" | "Annotations") => section = key,
            (_, "Name") => hpa["metadata"]["name"] = json!(value),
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
    if hpa["metadata"]["name"].is_null() {
        hpa["metadata"]["name"] = hpa["spec"]["scaleTargetRef"]["name"].clone();
    }
    Ok(hpa)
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
        // An old `kubectl` names no type for an Object metric, which then had only this one.
        false if kind == "Object" && !title.ends_with("(target average value)") => ("Value", "value"),
        false => ("AverageValue", "averageValue"),
    };
    let amount = |written: &str| written.strip_suffix('%').map_or(json!(written), |it| json!(it.parse::<i64>().ok()));
    let mut seen = source.clone();
    seen["current"][field] = amount(current);
    source["target"] = json!({"type": target_type, field: amount(target)});
    Some((json!({"type": kind, key: source}), json!({"type": kind, key: seen})))
}
