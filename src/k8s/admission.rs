//! From an autoscaler of any kind to its typed spec, and back to a manifest.

use super::cpa::{self, CpaSpec};
use super::hpa::{self, HpaSpec, HpaStatus};
use super::keda::{self, ScaledObjectSpec, TriggerTargets};
use super::review::Fault;
use super::{Autoscaler, AutoscalerKind, Object, Review, metadata, workload};
use crate::base::{Notes, Quantity, Result};
use crate::document::Node;

#[derive(Clone, Debug)]
pub(crate) enum TypedSpec {
    Hpa(HpaSpec),
    Keda(ScaledObjectSpec),
    Cpa(CpaSpec),
}

impl Autoscaler {
    /// An HPA or a ScaledObject; `None` for any other object.
    pub(super) fn of(object: &Object) -> Option<Self> {
        let review = Review::default();
        let (kind, spec) = match object.id.kind.as_str() {
            hpa::KIND => (AutoscalerKind::Hpa, hpa::convert(&object.node, &review)),
            keda::KIND => (AutoscalerKind::Keda, keda::written_spec(object, &review)),
            _ => return None,
        };
        metadata::validate(&object.node, &review);
        let written_kind = spec.text_at("scaleTargetRef.kind").unwrap_or("Deployment");
        // Discovery also knows every kind in lower case.
        let known_kind = workload::kinds().find(|known| known.to_lowercase() == written_kind);
        let target = object.id.sibling(
            known_kind.unwrap_or(written_kind),
            spec.text_at("scaleTargetRef.name").unwrap_or(&object.id.name),
        );
        let faults = review.into_faults().into();
        let (name, object) = (object.id.name.clone(), object.node.clone());
        Some(Self { kind, name, target, spec, object, jobs: Vec::new(), schedule: None, faults })
    }

    pub(crate) fn hpa(&self, notes: &mut Notes) -> Result<HpaSpec> {
        let review = self.review();
        let spec = hpa::admit(&self.spec, &review);
        review.conclude(spec, notes)
    }

    /// `targets` gives the scenario's `metrics.NAME.target`, which overrides the trigger's own.
    pub(crate) fn keda(&self, targets: TriggerTargets, notes: &mut Notes) -> Result<ScaledObjectSpec> {
        let review = self.review();
        let spec = keda::admit(&self.object, &self.spec, targets, &review);
        review.conclude(spec, notes)
    }

    pub(crate) fn cpa(&self, notes: &mut Notes) -> Result<CpaSpec> {
        let review = self.review();
        let spec = cpa::admit(&self.spec, &review);
        review.conclude(spec, notes)
    }

    /// The spec as far as it can be read, and every fault rather than the first.
    pub(crate) fn inspect(&self, targets: TriggerTargets) -> (Option<TypedSpec>, Vec<Fault>) {
        let review = self.review();
        let spec = match self.kind {
            AutoscalerKind::Hpa => hpa::admit(&self.spec, &review).map(TypedSpec::Hpa),
            AutoscalerKind::Keda => keda::admit(&self.object, &self.spec, targets, &review).map(TypedSpec::Keda),
            AutoscalerKind::Cpa => cpa::admit(&self.spec, &review).map(TypedSpec::Cpa),
        };
        (spec, review.into_faults())
    }

    fn review(&self) -> Review {
        Review::starting_with(&self.faults)
    }

    /// What the controller last saw, if this is an HPA dumped from a cluster.
    pub(crate) fn status(&self) -> Option<HpaStatus> {
        (self.kind == AutoscalerKind::Hpa).then(|| hpa::status(&self.object, &self.spec))?
    }

    /// The spec of this HPA, or of the one that KEDA generates, as `autoscaling/v2` stores it.
    pub(crate) fn stored_spec(&self) -> Option<Node> {
        if self.kind == AutoscalerKind::Hpa {
            return Some(hpa::stored(&self.spec));
        }
        let scaled = self.keda(&|_| None, &mut Notes::default()).ok()?;
        self.generated_hpa(&scaled).get("spec").map(hpa::stored)
    }

    /// The current spec as an object that is ready to apply; for a CPA, as its Helm values or its ConfigMap.
    pub(crate) fn to_manifest(&self) -> Result<Node> {
        let metadata = metadata::authored(&self.object);
        match self.kind {
            AutoscalerKind::Hpa => {
                self.hpa(&mut Notes::default())?;
                Ok(manifest(hpa::VERSION, hpa::KIND, metadata, ("spec", self.spec.clone())))
            }
            AutoscalerKind::Keda => {
                self.keda(&|_| Some(Quantity::from_milli(1000)), &mut Notes::default())?;
                Ok(manifest(keda::VERSION, keda::KIND, metadata, ("spec", keda::applicable(&self.spec))))
            }
            AutoscalerKind::Cpa => {
                self.cpa(&mut Notes::default())?;
                if let Some(values) = cpa::as_values(self) {
                    return Ok(values);
                }
                let (metadata, data) = cpa::config_map(self)?;
                Ok(manifest("v1", "ConfigMap", metadata, ("data", data)))
            }
        }
    }

    /// The HPA that KEDA makes of this ScaledObject, whose typed spec is `scaled`.
    pub(crate) fn generated_hpa(&self, scaled: &ScaledObjectSpec) -> Node {
        let (metadata, spec) = keda::generated_hpa(self, scaled);
        manifest(hpa::VERSION, hpa::KIND, metadata, ("spec", spec))
    }
}

fn manifest(version: &str, kind: &str, metadata: Node, body: (&str, Node)) -> Node {
    let origin = metadata.origin.clone();
    let word = |word| Node::string(word, &origin);
    Node::map([("apiVersion", word(version)), ("kind", word(kind)), ("metadata", metadata), body], &origin)
}
