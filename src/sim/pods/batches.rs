//! The batches of pods that serve a language model.

use super::Pods;
use crate::scenario::PodModel;
use crate::sim::serving::{Batch, PodBatches};

impl PodBatches for Pods {
    fn batches(&mut self) -> impl Iterator<Item = (f64, &mut Batch)> {
        self.groups.iter_mut().filter_map(|group| Some((f64::from(group.count), group.batch.as_deref_mut()?)))
    }
}

impl Pods {
    /// Gives each pod that can serve a batch. A terminating pod keeps its own, and gets no more requests.
    pub(in crate::sim) fn update_batches(&mut self, templates: &[PodModel]) {
        for group in &mut self.groups {
            let (pod, is_ready) = (&templates[group.template], group.is_ready());
            match &pod.llm {
                Some(llm) if is_ready || group.is_terminating() && group.batch.is_some() => {
                    let rate_limit = pod.rate_limit(group.burns_startup_cpu());
                    group.batch.get_or_insert_default().update(llm.server, llm.mean_tokens, rate_limit, is_ready);
                }
                _ => group.batch = None,
            }
        }
    }
}
