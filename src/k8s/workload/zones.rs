//! Whether a pod template asks for its pods to be spread over zones.

use super::optional;
use crate::base::{Origin, Result};
use crate::document::Node;
use crate::k8s::selects;

#[derive(Clone, Debug)]
pub(crate) struct ZoneSpread {
    pub(crate) origin: Origin,
    pub(crate) min_domains: Option<u32>,
}

/// From a topology spread constraint, or else from the pods' anti-affinity to each other.
pub(super) fn spread(template: &Node) -> Result<Option<ZoneSpread>> {
    let labels = template.at("metadata.labels");
    let parts_own_pods = |term: &&Node| {
        term.text_at("topologyKey").is_some_and(|key| key.rsplit('/').next() == Some("zone"))
            && term.get("labelSelector").is_some_and(|selector| selects(selector, labels))
    };
    let anti_affinity = |key: &str| template.items_at(&format!("spec.affinity.podAntiAffinity.{key}")).iter();
    let preferred = anti_affinity("preferredDuringSchedulingIgnoredDuringExecution");
    let terms = template
        .items_at("spec.topologySpreadConstraints")
        .iter()
        .chain(anti_affinity("requiredDuringSchedulingIgnoredDuringExecution"))
        .chain(preferred.filter_map(|weighted| weighted.get("podAffinityTerm")));
    let mut widest: Option<ZoneSpread> = None;
    for term in terms.filter(parts_own_pods) {
        let min_domains = optional(term, "minDomains")?;
        if widest.as_ref().is_none_or(|widest| min_domains > widest.min_domains) {
            widest = Some(ZoneSpread { origin: term.origin.clone(), min_domains });
        }
    }
    Ok(widest)
}
