//! What was fetched, on disk: an index, and a file for each namespace, day and group of series.

use crate::base::{Error, Origin, Result};
use crate::import::prometheus::queries::Group;
use crate::render::output::{safe_name, write_file};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{BufWriter, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(crate) const VERSION: u32 = 1;
const DAY: i64 = 86_400;
pub(crate) const LONGEST: i64 = 400 * DAY;
/// In place of a namespace, which cannot have such a name.
pub(super) const CLUSTER: &str = "_cluster";
/// Unpacked.
const LARGEST_FILE: u64 = 1 << 30;

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Index {
    pub(crate) version: u32,
    /// In seconds since 1970, on whole minutes.
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) workloads: Vec<Scaled>,
}

/// A workload that has an HPA.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Scaled {
    pub(crate) namespace: String,
    pub(crate) name: String,
    /// Empty if Prometheus does not say what the HPA scales. `name` is then the HPA's.
    pub(crate) kind: String,
    pub(crate) api_version: String,
    /// More than one is a fault.
    pub(crate) hpas: Vec<String>,
}

impl Scaled {
    /// Sorted, and with all the HPAs of one workload together.
    pub(super) fn merged(all: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut workloads = BTreeMap::<_, Self>::new();
        for scaled in all {
            let key = (scaled.namespace.clone(), scaled.name.clone(), scaled.kind.clone());
            let hpas = &mut workloads.entry(key).or_insert_with(|| scaled.clone()).hpas;
            hpas.extend(scaled.hpas);
            hpas.sort();
            hpas.dedup();
        }
        workloads.into_values().collect()
    }
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Series {
    pub(crate) labels: BTreeMap<String, String>,
    /// Each time at which the value changes, or ends.
    pub(crate) points: Vec<(i64, Option<f32>)>,
}

pub(crate) struct Store {
    folder: PathBuf,
    pub(crate) index: Index,
}

impl Store {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
        let index: Index = decode(path, &bytes)?;
        let is_sound =
            index.start >= 0 && (1..=LONGEST).contains(&index.end.saturating_sub(index.start)) && index.end < 1 << 36;
        if index.version != VERSION || !is_sound || index.workloads.iter().any(|it| it.hpas.is_empty()) {
            return Err(damaged(path, "it is of another version, or was changed"));
        }
        Ok(Self { folder: path.parent().unwrap_or(path).to_owned(), index })
    }

    pub(crate) fn create(path: &Path, index: &Index) -> Result<Self> {
        write_json(path, index)?;
        Self::open(path)
    }

    /// Whole days in UTC, so that tomorrow's audit finds them again; only the last is cut short.
    pub(crate) fn days(&self) -> impl Iterator<Item = Range<i64>> + use<> {
        let Index { start, end, .. } = self.index;
        (start - start % DAY..end).step_by(DAY as usize).map(move |day| day..end.min(day + DAY))
    }

    /// The last week. A bill is that of the cluster as it is now, and the nodes of a large one take long to replay.
    pub(super) fn time_of_nodes(&self) -> Range<i64> {
        self.index.start.max(self.index.end - 7 * DAY)..self.index.end
    }

    pub(crate) fn path(&self, namespace: &str, group: &str, day: &Range<i64>) -> PathBuf {
        self.folder.join(safe_name(namespace)).join(format!("{group}-{}-{}.json.gz", day.start, day.end))
    }

    /// A day without counts or CPU may have come from a server that lacked them only then, so it is asked for again.
    pub(super) fn forget_if_empty(&self, namespace: &str, day: &Range<i64>) -> Result<()> {
        let path = |group: Group| self.path(namespace, group.name(), day);
        // Only a small file can be empty, and the others are not worth unpacking.
        let is_small = |path: &Path| path.metadata().is_ok_and(|it| it.len() < 100);
        let is_empty = |path: PathBuf| is_small(&path) && Self::read(&path).is_ok_and(|series| series.is_empty());
        if is_empty(path(Group::Counts)) || is_empty(path(Group::Cpu)) {
            for path in Group::OF_A_NAMESPACE.map(path).into_iter().filter(|path| path.exists()) {
                std::fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
            }
        }
        Ok(())
    }

    pub(crate) fn write(path: &Path, series: &[Series]) -> Result<()> {
        write_file(path, &[], &[], |out| {
            let mut packer = BufWriter::new(GzEncoder::new(out, Compression::default()));
            serde_json::to_writer(&mut packer, series)?;
            packer.into_inner()?.finish().map(drop)
        })
    }

    pub(crate) fn read(path: &Path) -> Result<Vec<Series>> {
        let file = std::fs::File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
        let mut bytes = Vec::new();
        GzDecoder::new(file).take(LARGEST_FILE).read_to_end(&mut bytes).map_err(|cause| damaged(path, cause))?;
        decode(path, &bytes)
    }
}

/// It replaces what an earlier audit wrote there.
pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_file(path, &[], &["{".to_owned()], |out| Ok(serde_json::to_writer_pretty(out, value)?))
}

fn decode<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|cause| damaged(path, cause))
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let error = Origin::file(path).error(format!("it is not as an audit wrote it: {cause}"));
    error.fix("give a fleet-*.json from an audit's `_fetched` folder; what is removed there is fetched again")
}
