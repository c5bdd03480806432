//! A scenario's `workload`, from the pods that the history shows.

use crate::base::{CpuTime, Quantity};
use crate::scenario::default_cpu_ceiling;
use crate::study::evidence::rounded;
use crate::study::fleet::recorded::{Container, Pod, StartupCpu};
use crate::study::statistics::{SATURATED, quantile};
use serde_json::{Value, json};

/// In seconds, where the history has no start to measure.
const USUAL_START: f64 = 15.0;

/// What the load of a model counts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Driver {
    Cores,
    Requests,
}

impl Pod<'_> {
    pub(super) fn describe(&self, driver: Driver) -> Value {
        let requests = self.record.one("requests");
        let load = |minute| if driver == Driver::Cores { self.working_cpu(minute) } else { requests.at(minute) };
        let line = |value: &dyn Fn(usize) -> Option<f64>| {
            line(self.time.clone().filter_map(|minute| Some((load(minute)? / self.ready(minute)?, value(minute)?))))
        };
        let memory = |name| self.record.find("memory", &[("container", name)]);

        let application = &self.containers[0];
        let mut workload = self.resources(application);
        workload["container"] = json!(application.name);
        let used = memory(application.name);
        if let Some((base, per_rps)) = line(&|minute| used.at(minute)) {
            workload["memory"] = json!({"base": bytes(base), "perRps": per_rps.round() as i64});
        }
        self.describe_startup(&mut workload);
        for sidecar in &self.containers[1..] {
            let mut described = self.resources(sidecar);
            let (idle, cost) =
                line(&|minute| Some(self.cpu_of(sidecar, minute)? / self.ready(minute)?)).unwrap_or_default();
            described["idleCpu"] = cores(idle);
            match driver {
                Driver::Cores => described["cpuPerCore"] = json!((cost * 1e4).round() / 1e4),
                Driver::Requests if cost > 1e-9 => described["cpuPerRequest"] = json!(CpuTime(cost).to_string()),
                Driver::Requests => {}
            }
            memory(sidecar.name).last().into_iter().for_each(|used| described["memory"] = bytes(used));
            workload["sidecars"][sidecar.name] = described;
        }
        workload
    }

    fn describe_startup(&self, workload: &mut Value) {
        let ready = quantile(&Vec::from_iter(self.record.one("startup").values(self.record.window())), 0.5);
        if ready.is_finite() {
            workload["startup"] = json!({"pending": "0s", "ready": format!("{ready:.0}s")});
        }
        match self.startup_cpu() {
            StartupCpu::Burnt { cores: height, seconds } => {
                let ready = if ready.is_finite() { ready } else { USUAL_START };
                let warmup = ((seconds - ready).max(0.0) / 15.0).round() * 15.0;
                workload["startup"]["cpu"] = cores(rounded(height * (seconds / (ready + warmup)).min(1.0), 2));
                workload["startup"]["warmup"] = json!(format!("{warmup}s"));
            }
            StartupCpu::AtMost(most) if most > 0.0 => workload["unsettled"]["startupCpu"] = cores(rounded(most, 2)),
            StartupCpu::None | StartupCpu::AtMost(_) => {}
        }
    }

    fn resources(&self, container: &Container) -> Value {
        let mut described = json!({});
        for (key, kind) in [("requests", "request"), ("limits", "limit")] {
            for (resource, written) in [("cpu", cores as fn(f64) -> Value), ("memory", bytes)] {
                let last = self.record.find(kind, &[("container", container.name), ("resource", resource)]).last();
                last.into_iter().for_each(|amount| described[key][resource] = written(amount));
            }
        }
        // Without a limit, a pod can get at least what it has had.
        let uses = self.time.clone().filter_map(|minute| Some(self.cpu_of(container, minute)? / self.ready(minute)?));
        let used = uses.fold(0.0, f64::max);
        if container.limit.is_none() && used > default_cpu_ceiling(container.request.unwrap_or(0.0)) {
            described["cpuCeiling"] = cores(used / SATURATED);
        }
        described
    }
}

fn cores(amount: f64) -> Value {
    json!(Quantity::from_f64(amount).to_string())
}

fn bytes(amount: f64) -> Value {
    json!(format!("{:.0}Mi", amount / f64::from(1 << 20)))
}

/// The least-squares line whose level at zero and slope are not negative.
fn line(points: impl Iterator<Item = (f64, f64)>) -> Option<(f64, f64)> {
    let [count, x, y, xx, xy] =
        points.fold([0.0; 5], |[count, x, y, xx, xy], (a, b)| [count + 1.0, x + a, y + b, xx + a * a, xy + a * b]);
    let spread = count * xx - x * x;
    let slope =
        if spread > 1e-9 * count * xx { ((count * xy - x * y) / spread).clamp(0.0, y.max(0.0) / x) } else { 0.0 };
    (count > 0.0).then(|| (((y - slope * x) / count).max(0.0), slope))
}
