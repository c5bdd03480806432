//! Where each known scaler keeps its target, from KEDA's `pkg/scalers`.

use crate::document::Node;

/// The keys in a trigger's `metadata`. Where there are several, the first that is set applies.
pub(super) struct Keys {
    pub(super) target: &'static [&'static str],
    pub(super) default_target: Option<f64>,
    pub(super) activation: &'static [&'static str],
    /// It measures the length of a queue.
    pub(super) is_queue: bool,
}

pub(super) fn keys(trigger: &Node) -> Option<Keys> {
    let query = |target, activation| Keys { target, default_target: None, activation, is_queue: false };
    let queue =
        |target, default, activation| Keys { target, default_target: Some(default), activation, is_queue: true };
    let by_mode = |lengths: &[&str], keys| Keys {
        is_queue: trigger.text_at("metadata.mode").is_none_or(|mode| lengths.contains(&mode)),
        ..keys
    };
    Some(match trigger.text_at("type")? {
        "cpu" | "memory" => query(&["value"], &[]),
        "prometheus" => query(&["threshold"], &["activationThreshold"]),
        "aws-cloudwatch" => query(&["targetMetricValue"], &["activationTargetMetricValue"]),
        "datadog" => query(&["queryValue", "targetValue"], &["activationQueryValue", "activationTargetValue"]),
        "metrics-api" => query(&["targetValue"], &["activationTargetValue"]),
        "postgresql" => query(&["targetQueryValue"], &["activationTargetQueryValue"]),
        "kafka" | "apache-kafka" => queue(&["lagThreshold"], 10.0, &["activationLagThreshold"]),
        "aws-sqs-queue" | "azure-queue" => queue(&["queueLength"], 5.0, &["activationQueueLength"]),
        "azure-servicebus" => queue(&["messageCount"], 5.0, &["activationMessageCount"]),
        "redis" | "redis-cluster" | "redis-sentinel" => queue(&["listLength"], 5.0, &["activationListLength"]),
        "rabbitmq" => by_mode(&["QueueLength"], queue(&["value", "queueLength"], 20.0, &["activationValue"])),
        "gcp-pubsub" => by_mode(
            &["SubscriptionSize", "NumUndeliveredMessages"],
            queue(&["value", "subscriptionSize"], 10.0, &["activationValue"]),
        ),
        _ => return None,
    })
}

/// The key in a trigger's `metadata` that holds its target, or would; `None` for cron and unknown scalers.
pub(crate) fn target_key(trigger: &Node) -> Option<&'static str> {
    let keys = keys(trigger)?.target;
    let is_set = |key: &&&str| trigger.get("metadata").is_some_and(|metadata| metadata.get(key).is_some());
    // RabbitMQ takes `value` only together with `mode`.
    let is_bare_rabbit = trigger.text_at("type") == Some("rabbitmq") && trigger.at("metadata.mode").is_none();
    keys.iter().find(is_set).or(if is_bare_rabbit { keys.last() } else { keys.first() }).copied()
}
