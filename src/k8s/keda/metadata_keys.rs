//! The keys that each scaler reads from a trigger's `metadata`. KEDA passes over any other in silence.

use super::scalers::target_key;
use crate::base::text;
use crate::k8s::Gravity;
use crate::k8s::field::Field;

/// The keys of the two levels above `metadata`, which people put into it by mistake.
pub(super) const SPEC_KEYS: [&str; 10] = [
    "scaleTargetRef",
    "pollingInterval",
    "cooldownPeriod",
    "initialCooldownPeriod",
    "idleReplicaCount",
    "minReplicaCount",
    "maxReplicaCount",
    "fallback",
    "advanced",
    "triggers",
];
pub(super) const TRIGGER_KEYS: [&str; 6] =
    ["type", "name", "metadata", "metricType", "authenticationRef", "useCachedMetrics"];

/// What code that several scalers share reads to log in. `metricName` is no longer read, and never bore on scaling.
const SHARED: &str = "metricName authModes authMode apiKey method keyParamName oauthTokenURI scope scopes \
    clientID EndpointParams identityOwner awsAccessKeyID awsSecretAccessKey credentials \
    credentialsFromEnvFile cloud endpointSuffix storageEndpointSuffix activeDirectoryEndpoint \
    azureManagedPrometheusResourceURL";

/// The scalers' types, and their keys by KEDA's `schema/generated/scalers-schema.json`. The `external` ones hand
/// every key to their server.
#[rustfmt::skip]
const BY_SCALER: &[(&str, &str)] = &[
    ("activemq", "activationTargetQueueSize brokerName corsHeader destinationName managementEndpoint password \
        restAPITemplate targetQueueSize username"),
    ("apache-kafka", "activationLagThreshold allowIdleConsumers awsRegion bootstrapServers consumerGroup \
        ensureEvenDistributionOfPartitions excludePersistentLag lagThreshold limitToPartitionsWithLag \
        offsetResetPolicy partitionLimitation sasl scaleToZeroOnInvalidOffset tls topic"),
    ("arangodb", "activationQueryValue collection connectionLimit dbName endpoints query queryValue unsafeSsl"),
    ("artemis-queue", "activationQueueLength brokerAddress brokerName corsHeader managementEndpoint password \
        queueLength queueName restApiTemplate unsafeSsl username"),
    ("aws-cloudwatch", "activationTargetMetricValue awsAccountId awsEndpoint awsRegion dimensionName dimensionValue \
        expression ignoreNullValues metricCollectionTime metricEndTimeOffset metricStat metricStatPeriod metricUnit \
        minMetricValue namespace targetMetricValue"),
    ("aws-dynamodb", "activationTargetValue awsEndpoint awsRegion expressionAttributeNames expressionAttributeValues \
        filterExpression indexName keyConditionExpression tableName targetValue"),
    ("aws-dynamodb-streams", "activationShardCount awsEndpoint awsRegion shardCount tableName"),
    ("aws-kinesis-stream", "activationShardCount awsEndpoint awsRegion shardCount streamName"),
    ("aws-sqs-queue", "activationQueueLength awsEndpoint awsRegion queueLength queueURL scaleOnDelayed \
        scaleOnInFlight"),
    ("azure-app-insights", "activationTargetValue activeDirectoryClientId activeDirectoryClientPasswordFromEnv \
        appInsightsResourceURL applicationInsightsId ignoreNullValues metricAggregationTimespan metricAggregationType \
        metricFilter metricId targetValue tenantId"),
    ("azure-blob", "accountName activationBlobCount blobContainerName blobCount blobDelimiter blobPrefix connection \
        globPattern recursive"),
    ("azure-data-explorer", "activationThreshold clientId databaseName endpoint query tenantId threshold"),
    ("azure-eventhub", "activationUnprocessedEventThreshold blobContainer checkpointStrategy connection consumerGroup \
        eventHubName eventHubNamespace stalePartitionInfoThreshold storageAccountName storageConnection \
        unprocessedEventThreshold"),
    ("azure-log-analytics", "activationThreshold clientId clientSecret logAnalyticsResourceURL query tenantId \
        threshold timeout unsafeSsl workspaceId"),
    ("azure-monitor", "activationTargetValue activeDirectoryClientId activeDirectoryClientPassword \
        azureResourceManagerEndpoint metricAggregationInterval metricAggregationType metricFilter metricNamespace \
        resourceGroupName resourceURI subscriptionId targetValue tenantId"),
    ("azure-pipelines", "activationTargetPipelinesQueueLength caseInsensitiveDemandsProcessing demands \
        fetchUnfinishedJobsOnly jobsToFetch organizationURL parent personalAccessTokenFromEnv poolID poolName \
        requireAllDemands requireAllDemandsAndIgnoreOthers targetPipelinesQueueLength"),
    ("azure-queue", "accountName activationQueueLength connection queueLength queueLengthStrategy queueName"),
    ("azure-servicebus", "activationMessageCount connectionFromEnv messageCount namespace operation queueName \
        subscriptionName topicName useRegex"),
    ("beanstalkd", "activationValue includeDelayed server timeout tube value"),
    ("cassandra", "activationTargetQueryValue clusterIPAddress consistency keyspace port protocolVersion query \
        targetQueryValue username"),
    ("clickhouse", "activationTargetQueryValue connectionStringFromEnv connMaxLifetime database host maxIdleConns \
        maxOpenConns passwordFromEnv port query targetQueryValue username"),
    ("couchdb", "activationQueryValue connectionString dbName host password port query queryValue username"),
    ("cpu memory", "containerName type value"),
    ("cron", "desiredReplicas end start timezone"),
    ("datadog", "activationQueryValue activationTargetValue age datadogMetricName datadogMetricNamespace \
        hpaMetricName lastAvailablePointOffset metricUnavailableValue query queryAggregator queryValue targetValue \
        timeout timeWindowOffset type useClusterAgentProxy"),
    ("dynatrace", "activationThreshold from host metricSelector query queryPollingTries queryPollingWait \
        queryTimeoutSeconds threshold"),
    ("elastic-forecast", "activationTargetValue addresses byFieldValue cloudID index jobID lookAhead \
        partitionFieldValue password targetValue unsafeSsl username"),
    ("elasticsearch", "activationTargetValue addresses cloudID ignoreNullValues index parameters password query \
        searchTemplateName targetValue unsafeSsl username valueLocation"),
    ("etcd", "activationValue endpoints passwordFromEnv usernameFromEnv value watchKey watchProgressNotifyInterval"),
    ("forgejo-runner", "address global labels org owner repo tokenFromEnv"),
    ("gcp-cloudtasks", "activationValue filterDuration projectID queueName value"),
    ("gcp-pubsub", "activationValue aggregation mode subscriptionName subscriptionSize timeHorizon topicName value \
        valueIfNull"),
    ("gcp-spanner", "activationValue databaseId instanceId projectId query targetValue"),
    ("gcp-stackdriver", "activationTargetValue alignmentAligner alignmentPeriodSeconds alignmentReducer filter \
        filterDuration projectId targetValue valueIfNull"),
    ("gcp-storage", "activationTargetObjectCount blobDelimiter blobPrefix bucketName maxBucketItemsToScan \
        targetObjectCount"),
    ("github-runner", "applicationID enableEtags githubApiURL installationID labels \
        matchUnlabeledJobsWithUnlabeledRunners noDefaultLabels owner repos runnerScope targetWorkflowQueueLength"),
    ("graphite", "activationThreshold query queryTime serverAddress threshold"),
    ("huawei-cloudeye", "activationTargetMetricValue dimensionName dimensionValue metricCollectionTime metricFilter \
        metricPeriod minMetricValue namespace targetMetricValue"),
    ("ibmmq", "activationQueueDepth host operation password queueDepth queueName queueNames unsafeSsl username"),
    ("influxdb", "activationThresholdValue authToken authTokenFromEnv database influxVersion metricKey \
        organizationName query queryType serverURL thresholdValue unsafeSsl"),
    ("kafka", "activationLagThreshold allowIdleConsumers awsRegion bootstrapServers consumerGroup \
        ensureEvenDistributionOfPartitions excludePersistentLag fullMetadata lagThreshold limitToPartitionsWithLag \
        offsetResetPolicy partitionLimitation sasl saslTokenProvider scaleToZeroOnInvalidOffset tls topic unsafeSsl \
        version"),
    ("kubernetes-resource", "activationTargetValue format key resourceKind resourceName targetValue valueLocation \
        valueType"),
    ("kubernetes-workload", "activationValue groupByNode podSelector value"),
    ("liiklus", "activationLagThreshold address group groupVersion lagThreshold topic"),
    ("loki", "activationThreshold ignoreNullValues query serverAddress tenantName threshold unsafeSsl"),
    ("metrics-api", "activationTargetValue aggregateFromKubeServiceEndpoints aggregationType format targetValue \
        timeout unsafeSsl url valueLocation"),
    ("mongodb", "activationQueryValue collection connectionString dbName host password port query queryValue scheme \
        username"),
    ("mssql", "activationTargetValue connectionStringFromEnv database host passwordFromEnv port query targetValue \
        username"),
    ("mysql", "activationQueryValue connectionStringFromEnv dbName host passwordFromEnv port query queryValue \
        username"),
    ("nats-jetstream", "account accountID activationLagThreshold consumer lagThreshold natsServerMonitoringEndpoint \
        stream useHttps"),
    ("new-relic", "account activationThreshold noDataError nrql queryKey region threshold"),
    ("nsq", "activationDepthThreshold channel depthThreshold nsqLookupdHTTPAddresses topic unsafeSsl useHttps"),
    ("opensearch", "activationTargetValue addresses caCert clientCert clientKey enableTLS ignoreNullValues index \
        parameters password query searchTemplateName targetValue unsafeSsl username valueLocation"),
    ("openstack-metric", "activationThreshold aggregationMethod granularity metricID metricsURL threshold timeout"),
    ("openstack-swift", "activationObjectCount containerName objectCount objectDelimiter objectLimit objectPrefix \
        onlyFiles swiftURL timeout"),
    ("postgresql", "activationTargetQueryValue connectionFromEnv dbName host passwordFromEnv port query sslmode \
        targetQueryValue userName"),
    ("predictkube", "activationThreshold historyTimeWindow predictHorizon prometheusAddress query queryStep threshold"),
    ("prometheus", "activationThreshold awsRegion customHeaders ignoreNullValues namespace query queryParameters \
        serverAddress threshold timeout unsafeSsl"),
    ("pulsar", "activationMsgBacklogThreshold adminURL isPartitionedTopic msgBacklogThreshold subscription tls topic"),
    ("rabbitmq", "activationValue excludeUnacknowledged host mode operation pageSize passwordFromEnv protocol \
        queueLength queueName timeout unsafeSsl useRegex usernameFromEnv value vhostName"),
    ("redis redis-cluster redis-sentinel", "activationListLength address addresses databaseIndex enableTLS host hosts \
        listLength listName password port ports sentinelMaster sentinelPassword sentinelUsername unsafeSsl \
        username"),
    ("redis-cluster-streams redis-sentinel-streams redis-streams", "activationLagCount address addresses \
        consumerGroup databaseIndex enableTLS host hosts lagCount password pendingEntriesCount port ports \
        sentinelMaster sentinelPassword sentinelUsername stream streamLength unsafeSsl username"),
    ("selenium-grid", "accessTokenFromEnv activationThreshold authTypeFromEnv browserName browserVersion capabilities \
        enableManagedDownloads nodeMaxSessions passwordFromEnv platformName sessionBrowserName unsafeSsl url \
        usernameFromEnv"),
    ("solace-direct-messaging", "activationAggregatedClientAverageTxByteRateTarget \
        activationAggregatedClientAverageTxMsgRateTarget activationAggregatedClientTxByteRateTarget \
        activationAggregatedClientTxMsgRateTarget aggregatedClientAverageTxByteRateTarget \
        aggregatedClientAverageTxMsgRateTarget aggregatedClientTxByteRateTarget aggregatedClientTxMsgRateTarget \
        clientNamePattern messageVpn passwordFromEnv queuedMessagesFactor solaceSempBaseURL unsafeSSL \
        usernameFromEnv"),
    ("solace-event-queue", "activationMessageCountTarget activationMessageReceiveRateTarget \
        activationMessageSpoolUsageTarget messageCountTarget messageReceiveRateTarget messageSpoolUsageTarget \
        messageVpn password queueName solaceSempBaseURL username"),
    ("solarwinds", "activationValue aggregation filter host intervalS targetValue"),
    ("solr", "activationTargetQueryValue collection host password query targetQueryValue username"),
    ("splunk", "activationValue host savedSearchName targetValue unsafeSsl valueField"),
    ("splunk-observability", "activationTargetValue duration query queryAggregator targetValue"),
    ("sumologic", "activationThreshold host logsPollingInterval maxRetries quantization query queryAggregator \
        queryType resultField resultQueryRowID rollup threshold timerange timezone unsafeSsl"),
    ("temporal", "activationTargetQueueSize apiKeyFromEnv buildId enableTLS endpoint includeRunningWorkflowCount \
        minConnectTimeout namespace queueTypes selectAllActive selectUnversioned targetQueueSize taskQueue \
        tlsServerName unsafeSsl workerDeploymentBuildId workerDeploymentName workflowTaskQueueForCount"),
];

/// Reports each key of the trigger's `metadata` that its scaler does not read.
pub(super) fn report_unread(trigger: &Field, kind: &str) {
    let Some((_, own)) = BY_SCALER.iter().find(|(kinds, _)| kinds.split(' ').any(|known| known == kind)) else {
        return;
    };
    let is_known = |key: &str| own.split(' ').chain(SHARED.split(' ')).any(|known| known == key);
    let metadata = trigger.key("metadata");
    for (key, _) in metadata.node.map(|node| node.entries()).unwrap_or_default() {
        let is_named_query = kind == "sumologic" && key.starts_with("query.");
        if is_known(key) || key.strip_suffix("FromEnv").is_some_and(is_known) || is_named_query {
            continue;
        }
        let remedy = if SPEC_KEYS.contains(&key.as_str()) {
            "move it under `spec`, without quotes".to_owned()
        } else if TRIGGER_KEYS.contains(&key.as_str()) && key != "type" {
            "move it beside the trigger's `type`".to_owned()
        } else if let Some(meant) = text::nearest(key, own.split(' ').filter(|known| !metadata.key(known).is_set())) {
            format!("did you mean `{meant}`?")
        } else {
            let target = trigger.node.and_then(target_key).map(|key| format!("; this scaler's target is `{key}`"));
            format!("remove it{}", target.unwrap_or_default())
        };
        metadata.key(key).report(Gravity::Ignored, format!("is not read by KEDA's {kind} scaler"), remedy);
    }
}
