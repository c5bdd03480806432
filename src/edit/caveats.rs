//! What applying a change's manifests leaves undone.

use super::{Changes, Subject};
use crate::scenario::{Draft, Setting};

impl Changes {
    /// `settings` are what these changes make of `today`.
    pub(crate) fn caveats(&self, settings: &[Setting], today: &Draft) -> Vec<String> {
        let mut caveats = Vec::new();
        let is_request = |setting: &Setting| {
            ["workload.requests.cpu", "workload.limits.cpu", "workload.requests.memory"]
                .iter()
                .any(|key| setting.path.ends_with(key))
        };
        let requests = self.each.iter().filter(|change| matches!(change.subject, Subject::Resources(_)));
        let are_patched = requests.clone().all(|change| change.patch.is_some());
        let is_elsewhere = |it: &&Setting| !(it.is_for_an_autoscaler() || is_request(it) && are_patched);
        let elsewhere: Vec<_> = settings.iter().filter(is_elsewhere).cloned().collect();
        if !elsewhere.is_empty() {
            let elsewhere = Setting::joined(&elsewhere);
            caveats.push(format!("the result also needs {elsewhere}, which is in none of the manifests"));
        }
        for selected in today.selection().unwrap_or_default() {
            let Some(change) = requests.clone().find(|change| change.workload == selected.name) else { continue };
            let is_of_memory = settings.iter().any(|it| it.path.ends_with("workload.requests.memory"));
            let key = selected.key(if is_of_memory { "workload.requests.memory" } else { "workload.requests.cpu" });
            if change.objects.is_some() && today.document.at(&key).is_some() {
                caveats
                    .push(format!("`{key}` overrides the manifest's request, so change or remove it for later runs"));
            }
        }
        caveats
    }
}
