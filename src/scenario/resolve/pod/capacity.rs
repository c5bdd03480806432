//! What a request costs a pod: from whichever key says so, or else a guess.

use super::{PodBuilder, Scope, Sizing};
use crate::base::{CpuTime, Notes, Quantity, Result, Warning, text};
use crate::k8s::Resource;
use crate::scenario::{GuessedCapacity, LoadUnit, PodModel, UNLIMITED};

/// With no capacity given, the peak load is taken to need this share of `maxReplicas`.
const SHARE_OF_MAX_AT_PEAK: f64 = 0.8;

impl PodBuilder<'_> {
    /// Settles what a request costs, and gives the guess if it took one.
    pub(super) fn set_capacity(
        &self,
        pod: &mut PodModel,
        sizing: Sizing<'_>,
        notes: &mut Notes,
    ) -> Result<Option<GuessedCapacity>> {
        let (scope, file, application) = (&self.scope, self.file, &pod.containers[0]);
        let request = application.requests.cpu.or(pod.pod_requests.cpu).map(Quantity::as_f64);
        let spare = request.map(|request| request - application.idle_cpu).filter(|spare| *spare > 0.0);
        pod.containers[0].cpu_per_request =
            match (self.unit, file.cpu_per_request, file.rps_at_request, file.max_rps_per_pod) {
                (None, ..) => 0.0,
                (Some(LoadUnit::Cores), ..) => {
                    Self::warn_of_request_keys(scope, notes);
                    pod.max_rps = UNLIMITED;
                    1.0
                }
                (_, Some(_), Some(_), _) => {
                    return Err(scope
                        .error("rpsAtRequest", "and `cpuPerRequest` both say what a request costs")
                        .fix("keep one; `null` removes a value"));
                }
                (_, Some(cost), ..) => cost.0,
                (_, _, Some(rate), _) => {
                    let no_request = || {
                        scope
                            .error("rpsAtRequest", "needs a CPU request above the idle use")
                            .fix(format!("set `{}`", scope.key("requests.cpu")))
                    };
                    spare.ok_or_else(no_request)? / scope.within("rpsAtRequest", rate, 1e-9..=1e12)?
                }
                _ if self.llm.is_some() => {
                    if self.scales_on(&Resource::Cpu) {
                        notes.warn(format!(
                        "the HPA scales on CPU, which a language model's load hardly moves, and which reads 0 here; \
                             scale on vLLM's metrics, or set `{}`",
                        scope.key("cpuPerRequest")
                    ));
                    }
                    0.0
                }
                (.., Some(rate)) if self.is_measured(&Resource::Cpu, &application.name) => {
                    let cost = CpuTime(spare.unwrap_or(0.0) / rate);
                    scope
                        .or_assume(
                            notes,
                            "cpuPerRequest",
                            None,
                            cost,
                            "a pod uses its whole CPU request at `maxRpsPerPod`",
                        )
                        .0
                }
                (.., Some(_)) => 0.0,
                _ => return Ok(self.guess_capacity(pod, sizing, notes)),
            };
        Ok(None)
    }

    pub(super) fn warn_of_request_keys(scope: &Scope<'_>, notes: &mut Notes) {
        for key in ["cpuPerRequest", "rpsAtRequest", "maxRpsPerPod"].into_iter().filter(|key| scope.node(key).is_some())
        {
            notes.warn(format!("`{}` is not used, since a load in cores has no requests to count", scope.key(key)));
        }
    }

    fn guess_capacity(&self, pod: &mut PodModel, sizing: Sizing<'_>, notes: &mut Notes) -> Option<GuessedCapacity> {
        let Some(hpa) = self.hpa else {
            notes.assume(self.scope.key("maxRpsPerPod"), "unlimited", "nothing says what a pod can serve");
            return None;
        };
        let guess = sizing.guess.unwrap_or_else(|| {
            let rate = ((sizing.peak)() / (SHARE_OF_MAX_AT_PEAK * f64::from(hpa.max_replicas))).max(1e-9);
            let application = &pod.containers[0];
            let on_cpu = self.resource_metrics().filter(|(resource, container, _)| {
                **resource == Resource::Cpu && container.is_none_or(|name| name == application.name)
            });
            let at_target = on_cpu
                .filter_map(|(resource, container, target)| pod.use_at_target(resource, container, target))
                .reduce(f64::min);
            match at_target
                .map(|cores| cores.min(application.cpu_ceiling) - application.idle_cpu)
                .filter(|spare| *spare > 0.0)
            {
                Some(spare) => GuessedCapacity::CpuPerRequest(spare / rate),
                None => GuessedCapacity::MaxRpsPerPod(rate),
            }
        });
        let (key, value) = match guess {
            GuessedCapacity::CpuPerRequest(cost) => {
                pod.containers[0].cpu_per_request = cost;
                ("cpuPerRequest", CpuTime(cost).to_string())
            }
            GuessedCapacity::MaxRpsPerPod(rate) => {
                pod.max_rps = rate;
                ("maxRpsPerPod", text::significant(rate, 4))
            }
        };
        let key = self.scope.key(key);
        notes.warn(Warning::GuessedCapacity { key: key.clone() });
        notes.assume(key, value, "a guess: the peak load needs 80% of maxReplicas");
        Some(guess)
    }
}
