//! The rules of serving, from the scenario's `workload` and the pod template's readiness probe.

use super::Scope;
use crate::base::{Millis, Notes, Result};
use crate::k8s::workload::Probe;
use crate::scenario::format::{Abandoned, BalancingWord, CountOrNone, DurationOrNever, WordOr, WorkloadFile};
use crate::scenario::{Balancing, LoadUnit, ReadinessRule, RetryRule, ServingRules, Topic};

pub(super) struct RulesBuilder<'a> {
    /// The scope of the `workload` section.
    pub(super) scope: Scope<'a>,
    pub(super) file: &'a WorkloadFile,
    /// This is `None` without a load.
    pub(super) unit: Option<LoadUnit>,
    /// Whether a metric reads the backlog, which makes the pods a queue's workers.
    pub(super) reads_backlog: bool,
    pub(super) topic: Option<Topic>,
    pub(super) readiness_probe: Option<Probe>,
}

fn limited(given: Option<DurationOrNever>) -> Option<Millis> {
    given.map(|patience| patience.0).filter(|length| *length != Millis::NEVER)
}

impl RulesBuilder<'_> {
    pub(super) fn build(&self, notes: &mut Notes) -> Result<ServingRules> {
        let (scope, file) = (&self.scope, self.file);
        let mut rules = ServingRules {
            timeout: self.timeout(notes),
            variation: self.variation(notes)?,
            slow_after: limited(file.slow_after).map(|length| scope.positive("slowAfter", length)).transpose()?,
            balancing: self.balancing(notes)?,
            queue_limit: file.queue_limit.and_then(|limit| limit.0),
            cpu_per_rejection: file.cpu_per_rejection.unwrap_or_default().0,
            serves_abandoned: file.abandoned == Some(Abandoned::Served),
            retries: self.retries(notes)?,
            readiness: None,
            topic: self.topic,
        };
        if rules.slow_after.is_some() && file.llm.is_none() {
            self.need_service_time("slowAfter")?;
        }
        rules.readiness = self.readiness(&rules, notes)?;
        if self.unit == Some(LoadUnit::Cores) {
            for key in ["queueLimit", "cpuPerRejection"].into_iter().filter(|key| scope.node(key).is_some()) {
                notes.warn(format!("`{}` is not used, since a load in cores has no requests to count", scope.key(key)));
            }
            (rules.queue_limit, rules.cpu_per_rejection) = (None, 0.0);
        }
        if rules.retries.count > 0 && rules.is_queue() && rules.queue_limit.is_none() {
            notes.warn(format!(
                "`{}` changes nothing, since no attempt fails without a `timeout` or a `queueLimit`",
                scope.key("retries")
            ));
        } else if rules.retries.count > 0 && file.abandoned.is_none() {
            let reason = "pods notice that a client has given up; many servers do not, and then retries can storm";
            notes.assume(scope.key("abandoned"), "dropped", reason);
        }
        Ok(rules)
    }

    fn need_service_time(&self, key: &str) -> Result<()> {
        self.file.service_time.map(drop).ok_or_else(|| {
            self.scope
                .error(key, "needs the time that a request takes")
                .fix(format!("set `{}` to the mean response time without load", self.scope.key("serviceTime")))
        })
    }

    fn timeout(&self, notes: &mut Notes) -> Millis {
        let (default, reason) = if self.file.llm.is_some() {
            (Millis::from_secs(600), "vLLM's queue has no bound, and OpenAI's client waits this long")
        } else if self.reads_backlog {
            (Millis::NEVER, "a metric reads the backlog")
        } else {
            (Millis::from_secs(10), "a request that waits longer fails")
        };
        let given = self.file.timeout.map(|timeout| timeout.0).or(self.unit.is_none().then_some(default));
        self.scope.or_assume(notes, "timeout", given, default, reason)
    }

    fn variation(&self, notes: &mut Notes) -> Result<f64> {
        const KEY: &str = "serviceTimeVariation";
        let Some(given) = self.file.service_time_variation else {
            if self.file.service_time.is_some() {
                notes.assume(self.scope.key(KEY), 1, "service times are exponential: the p99 is 4.6 times the mean");
            }
            return Ok(1.0);
        };
        self.need_service_time(KEY)?;
        self.scope.within(KEY, given, 0.0..=10.0)
    }

    fn balancing(&self, notes: &mut Notes) -> Result<Balancing> {
        let (default, word, reason) = if self.reads_backlog && limited(self.file.fails_readiness_after).is_none() {
            (Balancing::Shared, "shared", "the pods are workers on one queue")
        } else {
            (Balancing::Random, "random", "each request goes to any Ready pod")
        };
        Ok(match &self.file.balancing {
            None => {
                if self.file.service_time.is_some() || self.file.llm.is_some() {
                    notes.assume(self.scope.key("balancing"), word, reason);
                }
                default
            }
            Some(WordOr::Word(BalancingWord::Random)) => Balancing::Random,
            Some(WordOr::Word(BalancingWord::Shared)) => Balancing::Shared,
            Some(WordOr::Word(BalancingWord::Sticky)) => Balancing::Sticky { lifetime: Millis::NEVER },
            Some(WordOr::Map(map)) => {
                let lifetime = limited(map.sticky.lifetime).unwrap_or(Millis::NEVER);
                Balancing::Sticky { lifetime: self.scope.positive("balancing.sticky.lifetime", lifetime)? }
            }
        })
    }

    fn retries(&self, notes: &mut Notes) -> Result<RetryRule> {
        let (key, count, backoff, budget) = match &self.file.retries {
            None | Some(WordOr::Word(CountOrNone(None | Some(0)))) => return Ok(RetryRule::default()),
            Some(WordOr::Word(CountOrNone(Some(count)))) => ("retries", *count, None, None),
            Some(WordOr::Map(map)) => ("retries.count", map.count, map.backoff, map.budget.and_then(|share| share.0)),
        };
        let count = self.scope.within(key, count.into(), 0.0..=RetryRule::MOST as f64)? as usize;
        let backoff = self.scope.or_assume(notes, "retries.backoff", backoff, Millis::ZERO, "clients retry at once");
        if backoff > RetryRule::LONGEST_BACKOFF {
            let most = RetryRule::LONGEST_BACKOFF;
            let error = self.scope.error("retries.backoff", format!("is {backoff}; the limit is {most}"));
            return Err(error.fix("shorten it; 500 milliseconds are written 500ms"));
        }
        Ok(RetryRule { count, backoff, budget })
    }

    fn readiness(&self, rules: &ServingRules, notes: &mut Notes) -> Result<Option<ReadinessRule>> {
        const KEY: &str = "failsReadinessAfter";
        let Some(wait) = limited(self.file.fails_readiness_after) else { return Ok(None) };
        let key = self.scope.key(KEY);
        if rules.balancing == Balancing::Shared {
            return Err(self
                .scope
                .error(KEY, "needs a queue at each pod, and with `balancing: shared` no request waits at a pod")
                .fix("remove it, or set `balancing: random`"));
        }
        if rules.timeout <= wait && !rules.serves_abandoned {
            notes.warn(format!(
                "`{key}` is never reached, since requests leave the queue at their timeout of {}; if the pods keep \
                 working on them, set `abandoned: served`",
                rules.timeout
            ));
        }
        if self.readiness_probe.is_none() {
            notes.warn(format!(
                "`{key}` is set, and no readiness probe of the application was given; one every 10s is assumed, with \
                 three failures to turn a pod unready"
            ));
        }
        Ok(Some(ReadinessRule { wait, probe: self.readiness_probe.unwrap_or(Probe::DEFAULT) }))
    }
}
