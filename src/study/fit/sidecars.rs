//! What a history cannot tell of the containers beside the application.

use super::cpu_unit::share_of_target;
use super::model::Model;
use super::{Backtest, RecordedHistory};
use crate::base::{Notes, text};

/// Pods that stay this far above their target, while the HPA is free, must request more than is known.
const UNEXPLAINED: f64 = 1.1;

/// `key` is where the scenario describes sidecars.
pub(super) fn warn(history: &RecordedHistory, model: &Model, replicas: &Backtest, key: &str, notes: &mut Notes) {
    let Some(cpu) = &history.cpu else { return };
    let only = model.cpu_metric().and_then(|(container, _)| container).filter(|_| cpu.is_per_pod);
    let unknown = model.pod().counted(only).filter(|(place, it)| *place > 0 && it.cpu_per_request + it.idle_cpu == 0.0);
    let names: Vec<_> = unknown.map(|(_, container)| &container.name).collect();
    if let Some(first) = names.first() {
        notes.warn(format!(
            "one column of CPU cannot be split among containers, so that of {} counts against the application's limit, \
             and overload may show that is not there. Give its cost, like --set {key}.{}.cpuPerRequest=1ms; `audit` \
             reads each container's own",
            text::list(names.iter().map(|name| text::quoted(name))),
            text::printable(first),
        ));
    }
    let has_failed = replicas.score.is_some_and(|score| !score.is_close());
    if let Some(share) = share_of_target(cpu, history, model).filter(|share| has_failed && *share > UNEXPLAINED) {
        notes.warn(format!(
            "the pods use {}% more CPU than the HPA would allow the known containers. An injected sidecar would explain \
             that: give its request, like --set {key}.istio-proxy.requests.cpu=100m",
            text::significant(100.0 * (share - 1.0), 2)
        ));
    }
}
