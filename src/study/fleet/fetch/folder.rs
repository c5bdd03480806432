//! Finds the folder with what was kept of a cluster. An address does not tell, since a port-forward or a tenant's header
//! can lead to another cluster tomorrow. So each folder holds a fingerprint, which the server must give again.

use super::Fetcher;
use crate::base::Result;
use crate::import::prometheus::whole_answer;
use crate::import::traffic::Labelled;
use crate::study::fleet::store::write_json;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

const FILE: &str = "cluster.json";

/// Sums over the whole cluster at one time, such as that of the containers' CPU seconds.
#[derive(Deserialize, Serialize)]
struct Fingerprint {
    time: i64,
    sums: BTreeMap<String, f64>,
}

impl Fingerprint {
    fn at(time: i64, answer: &[Labelled]) -> Self {
        let sum = |series: &Labelled| {
            let (_, sum) = series.values.iter().find(|(at, sum)| *at as i64 == time && sum.0.is_finite())?;
            Some((series.metric.get("series")?.clone(), sum.0))
        };
        Self { time, sums: answer.iter().filter_map(sum).collect() }
    }

    /// `None` if it is missing or damaged: nothing then says whose answers the folder holds.
    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.join(FILE)).ok()?).ok()
    }

    fn is_given_again(&self, fetcher: &Fetcher) -> Result<bool> {
        let answer = whole_answer(&fetcher.server, &fetcher.queries.fingerprint(), [self.time, self.time, 600])?;
        let again = Self::at(self.time, &answer).sums;
        // The order of adding changes the last digits.
        let is_same = |(old, new): (&f64, &f64)| (old - new).abs() <= 1e-9 * old.abs();
        Ok(self.sums.keys().eq(again.keys()) && self.sums.values().zip(again.values()).all(is_same))
    }
}

pub(super) fn of_cluster(fetcher: &Fetcher, root: &Path, selector: &str) -> Result<PathBuf> {
    // The newest samples may still change, so it is taken at the first of the last times.
    let answer = fetcher.lately(&fetcher.queries.fingerprint())?;
    let first = answer.iter().filter_map(|series| Some(series.values.first()?.0 as i64)).max();
    let fingerprint = Fingerprint::at(first.unwrap_or(fetcher.end), &answer);

    let address = BuildHasherDefault::<DefaultHasher>::default().hash_one((fetcher.server.identity(), selector));
    let mut number = 0;
    loop {
        number += 1;
        let folder = root.join("_fetched").join(format!("{:08x}-{number}", address as u32));
        match Fingerprint::read(&folder) {
            Some(kept) if !kept.is_given_again(fetcher)? => continue,
            Some(kept) if kept.time >= fingerprint.time => {}
            None if holds_answers(&folder) => continue,
            // The server drops its oldest days, so the latest fingerprint is the one to keep.
            _ => write_json(&folder.join(FILE), &fingerprint)?,
        }
        return Ok(folder);
    }
}

/// Another shard may just have made the folder, and be about to write its fingerprint.
fn holds_answers(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|entries| entries.flatten().any(|entry| entry.path().is_dir()))
}
