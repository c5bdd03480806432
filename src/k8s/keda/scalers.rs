//! Every scaler of KEDA's `schema/generated/scalers-schema.json`: where it keeps its target, and what it measures.
//!
//! `cron` has a reader of its own, and `external` and `external-push` get their targets from a server.

use crate::document::Node;
use Measure::{Other, Unfinished, Waiting};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Measure {
    /// The messages that no pod has taken yet.
    Waiting,
    /// Those, and the ones being worked on.
    Unfinished,
    /// Whatever its query gives.
    Other,
}

/// One way to give a scaler its target, by keys of the trigger's `metadata`.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    /// The scalers' types, with spaces between them.
    kinds: &'static str,
    /// Empty if the target is fixed.
    pub(super) target: &'static str,
    pub(super) default_target: Option<f64>,
    pub(super) is_whole: bool,
    pub(super) activation: &'static str,
    pub(super) measure: Measure,
}

const fn real(kinds: &'static str, target: &'static str, activation: &'static str, measure: Measure) -> Keys {
    Keys { kinds, target, default_target: None, is_whole: false, activation, measure }
}

const fn whole(kinds: &'static str, target: &'static str, activation: &'static str, measure: Measure) -> Keys {
    Keys { is_whole: true, ..real(kinds, target, activation, measure) }
}

impl Keys {
    const fn by_default(self, target: f64) -> Self {
        Self { default_target: Some(target), ..self }
    }
}

const STREAMS: &str = "redis-streams redis-cluster-streams redis-sentinel-streams";

/// Where a scaler has several rows, the first whose target is set applies.
#[rustfmt::skip]
const TABLE: &[Keys] = &[
    whole("activemq", "targetQueueSize", "activationTargetQueueSize", Waiting).by_default(10.0),
    whole("apache-kafka kafka liiklus", "lagThreshold", "activationLagThreshold", Waiting).by_default(10.0),
    real("arangodb mongodb mysql", "queryValue", "activationQueryValue", Other),
    whole("artemis-queue", "queueLength", "activationQueueLength", Waiting).by_default(10.0),
    real("aws-cloudwatch huawei-cloudeye", "targetMetricValue", "activationTargetMetricValue", Other),
    whole("aws-dynamodb", "targetValue", "activationTargetValue", Other),
    whole("aws-dynamodb-streams aws-kinesis-stream", "shardCount", "activationShardCount", Other).by_default(2.0),
    whole("aws-sqs-queue azure-queue", "queueLength", "activationQueueLength", Unfinished).by_default(5.0),
    real("azure-app-insights azure-monitor elastic-forecast elasticsearch kubernetes-resource metrics-api mssql opensearch splunk-observability", "targetValue", "activationTargetValue", Other),
    whole("azure-blob", "blobCount", "activationBlobCount", Waiting).by_default(5.0),
    real("azure-data-explorer azure-log-analytics dynatrace loki new-relic openstack-metric predictkube prometheus sumologic", "threshold", "activationThreshold", Other),
    whole("azure-eventhub", "unprocessedEventThreshold", "activationUnprocessedEventThreshold", Waiting).by_default(64.0),
    whole("azure-pipelines", "targetPipelinesQueueLength", "activationTargetPipelinesQueueLength", Waiting).by_default(1.0),
    whole("azure-servicebus", "messageCount", "activationMessageCount", Waiting).by_default(5.0),
    real("beanstalkd", "value", "activationValue", Unfinished),
    whole("cassandra", "targetQueryValue", "activationTargetQueryValue", Other),
    real("clickhouse postgresql solr", "targetQueryValue", "activationTargetQueryValue", Other),
    whole("couchdb", "queryValue", "activationQueryValue", Other),
    real("cpu memory etcd kubernetes-workload", "value", "activationValue", Other),
    real("datadog", "targetValue", "activationTargetValue", Other),
    real("datadog", "queryValue", "activationQueryValue", Other),
    whole("forgejo-runner", "", "", Waiting).by_default(1.0),
    real("gcp-cloudtasks", "value", "activationValue", Waiting).by_default(100.0),
    real("gcp-pubsub", "value", "activationValue", Waiting).by_default(10.0),
    real("gcp-pubsub", "subscriptionSize", "activationValue", Waiting).by_default(10.0),
    real("gcp-spanner", "targetValue", "activationValue", Other).by_default(5.0),
    real("gcp-stackdriver", "targetValue", "activationTargetValue", Other).by_default(5.0),
    whole("gcp-storage", "targetObjectCount", "activationTargetObjectCount", Waiting).by_default(100.0),
    whole("github-runner", "targetWorkflowQueueLength", "", Unfinished).by_default(1.0),
    real("graphite", "threshold", "activationThreshold", Other).by_default(100.0),
    whole("ibmmq", "queueDepth", "activationQueueDepth", Waiting).by_default(20.0),
    real("influxdb", "thresholdValue", "activationThresholdValue", Other),
    whole("nats-jetstream", "lagThreshold", "activationLagThreshold", Unfinished).by_default(10.0),
    whole("nsq", "depthThreshold", "activationDepthThreshold", Waiting).by_default(10.0),
    whole("openstack-swift", "objectCount", "activationObjectCount", Waiting).by_default(2.0),
    whole("pulsar", "msgBacklogThreshold", "activationMsgBacklogThreshold", Waiting).by_default(10.0),
    real("rabbitmq", "value", "activationValue", Waiting),
    real("rabbitmq", "queueLength", "activationValue", Waiting).by_default(20.0),
    whole("redis redis-cluster redis-sentinel", "listLength", "activationListLength", Waiting).by_default(5.0),
    whole(STREAMS, "lagCount", "activationLagCount", Waiting),
    whole(STREAMS, "pendingEntriesCount", "activationLagCount", Unfinished).by_default(5.0),
    whole(STREAMS, "streamLength", "activationLagCount", Unfinished).by_default(5.0),
    whole("selenium-grid", "", "activationThreshold", Unfinished).by_default(1.0),
    whole("solace-direct-messaging", "aggregatedClientTxMsgRateTarget", "activationAggregatedClientTxMsgRateTarget", Other),
    whole("solace-direct-messaging", "aggregatedClientAverageTxMsgRateTarget", "activationAggregatedClientAverageTxMsgRateTarget", Other),
    whole("solace-direct-messaging", "aggregatedClientTxByteRateTarget", "activationAggregatedClientTxByteRateTarget", Other),
    whole("solace-direct-messaging", "aggregatedClientAverageTxByteRateTarget", "activationAggregatedClientAverageTxByteRateTarget", Other),
    whole("solace-event-queue", "messageCountTarget", "activationMessageCountTarget", Waiting),
    whole("solace-event-queue", "messageSpoolUsageTarget", "activationMessageSpoolUsageTarget", Other),
    whole("solace-event-queue", "messageReceiveRateTarget", "activationMessageReceiveRateTarget", Other),
    real("solarwinds", "targetValue", "activationValue", Other),
    whole("splunk", "targetValue", "activationValue", Other),
    whole("temporal", "targetQueueSize", "activationTargetQueueSize", Waiting).by_default(5.0),
];

fn rows(trigger: &Node) -> impl Iterator<Item = &'static Keys> {
    let kind = trigger.text_at("type");
    TABLE.iter().filter(move |keys| keys.kinds.split(' ').any(|known| Some(known) == kind))
}

fn setting<'a>(trigger: &'a Node, key: &str) -> Option<&'a str> {
    trigger.get("metadata")?.text_at(key).filter(|value| !value.is_empty())
}

/// The keys of all the targets that the trigger sets.
pub(super) fn written_targets(trigger: &Node) -> Vec<&'static str> {
    rows(trigger).map(|keys| keys.target).filter(|key| !key.is_empty() && setting(trigger, key).is_some()).collect()
}

pub(super) fn keys(trigger: &Node) -> Option<Keys> {
    let (kind, set) = (trigger.text_at("type")?, |key| setting(trigger, key));
    let is_true = |key| set(key).map(is_go_true);
    let chosen = match kind {
        "rabbitmq" if set("mode").is_none() && set("value").is_none() => Some("queueLength"),
        _ if kind.ends_with("-streams") && kind.starts_with("redis") => Some(match set("consumerGroup") {
            None => "streamLength",
            Some(_) if set("lagCount").is_some_and(|lag| lag != "0") => "lagCount",
            Some(_) => "pendingEntriesCount",
        }),
        _ => written_targets(trigger).first().copied(),
    };
    let mut keys = *rows(trigger).find(|keys| chosen.is_none_or(|key| key == keys.target))?;
    keys.measure = match (kind, set("mode")) {
        ("aws-sqs-queue", _) if is_true("scaleOnInFlight") == Some(false) => Waiting,
        ("azure-queue", _) if set("queueLengthStrategy") == Some("visibleonly") => Waiting,
        ("rabbitmq", None | Some("QueueLength")) => {
            let protocol = set("protocol").filter(|protocol| *protocol != "auto").or(set("host"));
            let is_http = protocol.is_some_and(|protocol| protocol.starts_with("http"));
            if is_http && is_true("excludeUnacknowledged") != Some(true) { Unfinished } else { Waiting }
        }
        ("gcp-pubsub", Some("SubscriptionSize" | "NumUndeliveredMessages")) => Waiting,
        ("rabbitmq" | "gcp-pubsub", Some(_)) => Other,
        _ => keys.measure,
    };
    if kind == "datadog" {
        let asks_agent = is_true("useClusterAgentProxy") == Some(true);
        keys.activation = if asks_agent { "activationTargetValue" } else { "activationQueryValue" };
    }
    Some(keys)
}

/// What Go's `ParseBool` takes for true.
pub(super) fn is_go_true(written: &str) -> bool {
    matches!(written, "true" | "True" | "TRUE" | "t" | "T" | "1")
}

/// The key in a trigger's `metadata` that holds its target, or would; `None` if it has no such key.
pub(crate) fn target_key(trigger: &Node) -> Option<&'static str> {
    keys(trigger).map(|keys| keys.target).filter(|key| !key.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_has_all_78_scalers_of_the_schema_but_the_three_without_a_target_key() {
        let kinds: std::collections::HashSet<_> = super::TABLE.iter().flat_map(|keys| keys.kinds.split(' ')).collect();
        assert_eq!(kinds.len(), 78 - 3);
    }
}
