//! A Helm chart in a folder or an archive: its name, its default values, and the values that its templates mention.

use super::paths::shown;
use crate::base::{Error, Origin, Result};
use crate::document::{KeyPath, Node, parse_value};
use flate2::read::GzDecoder;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// Helm's own limit on an unpacked chart.
const LARGEST: u64 = 100 << 20;
/// How deep folders and subcharts are followed.
const DEEPEST: usize = 8;

#[derive(Debug)]
pub(crate) struct Chart {
    pub(crate) path: PathBuf,
    pub(super) name: String,
    pub(super) version: String,
    pub(super) is_library: bool,
    /// With each subchart's under its name.
    pub(crate) defaults: Node,
    /// The text of each template, with the path under which its chart's values stand.
    templates: Vec<(KeyPath, String)>,
    /// A schema of its values refers to an address, which Helm would fetch.
    pub(super) has_remote_schema: bool,
    /// The folders of the charts that it takes from the repository.
    pub(super) local_dependencies: Vec<PathBuf>,
}

/// By their paths below the chart.
type ChartFiles = BTreeMap<PathBuf, Vec<u8>>;

impl Chart {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let (origin, mut files) = (Origin::file(&shown(path)), ChartFiles::new());
        let read = if path.is_dir() {
            read_folder(path, Path::new(""), &mut files)
        } else {
            std::fs::File::open(path).and_then(|archive| unpack(archive, &mut files))
        };
        read.map_err(|cause| Error::io("read", &shown(path), &cause))?;
        if !files.contains_key(Path::new("Chart.yaml")) {
            return Err(origin
                .error("it is not a Helm chart")
                .fix("give the chart's folder, or what `helm pull` saves"));
        }
        let about = document(&files, "Chart.yaml", &origin)?;
        let word = |key| about.text_at(key).unwrap_or_default().to_owned();
        let local =
            about.items_at("dependencies").iter().filter_map(|it| it.text_at("repository")?.strip_prefix("file://"));
        let mut chart = Self {
            path: path.to_owned(),
            name: word("name"),
            version: word("version"),
            is_library: word("type") == "library",
            defaults: Node::map([], &origin),
            templates: Vec::new(),
            has_remote_schema: false,
            local_dependencies: local.filter_map(|folder| path.join(folder).canonicalize().ok()).collect(),
        };
        chart.defaults = chart.take_in(&files, &KeyPath::default(), 0, &origin)?;
        Ok(chart)
    }

    /// Notes the templates of the chart or subchart whose values stand at `prefix`, and returns its defaults.
    fn take_in(&mut self, files: &ChartFiles, prefix: &KeyPath, depth: usize, origin: &Origin) -> Result<Node> {
        let mut subcharts: BTreeMap<PathBuf, ChartFiles> = BTreeMap::new();
        for (path, bytes) in files {
            let mut below = path.iter();
            match (below.next().and_then(|it| it.to_str()), below.next()) {
                (Some("templates"), _) => self.templates.push((prefix.clone(), String::from_utf8_lossy(bytes).into())),
                (Some("values.schema.json"), _) => self.has_remote_schema |= refers_to_an_address(bytes),
                (Some("charts"), Some(name)) => {
                    let subchart = subcharts.entry(name.into()).or_default();
                    // Helm complains of what is neither a folder nor an archive.
                    if below.as_path().as_os_str().is_empty() {
                        let _ = unpack(&bytes[..], subchart);
                    } else {
                        subchart.insert(below.as_path().to_owned(), bytes.clone());
                    }
                }
                _ => {}
            }
        }
        let (about, mut defaults) = (document(files, "Chart.yaml", origin)?, Node::map([], origin));
        for subchart in subcharts.values().filter(|_| depth < DEEPEST) {
            let own = document(subchart, "Chart.yaml", origin)?;
            let Some(name) = own.text_at("name") else { continue };
            let uses = about.items_at("dependencies").iter().filter(|it| it.text_at("name") == Some(name));
            let mut keys: Vec<_> = uses.map(|it| it.text_at("alias").unwrap_or(name)).collect();
            keys.extend(keys.is_empty().then_some(name));
            for key in keys {
                defaults.insert(key, self.take_in(subchart, &prefix.clone().key(key), depth + 1, origin)?);
            }
        }
        merge_values(&mut defaults, &document(files, "values.yaml", origin)?);
        Ok(defaults)
    }

    /// The values that the templates for objects of this kind mention as `.Values.a.b`.
    pub(crate) fn values_mentioned_for(&self, kind: &str) -> Vec<KeyPath> {
        let mut paths = Vec::new();
        for (prefix, text) in &self.templates {
            if !text.lines().any(|line| line.starts_with("kind:") && line.contains(kind)) {
                continue;
            }
            for rest in text.split(".Values.").skip(1) {
                let mentioned = rest.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).next();
                let path = mentioned.and_then(|it| it.parse().ok()).map(|it| prefix.clone().join(&it));
                paths.extend(path.filter(|path| !paths.contains(path)));
            }
        }
        paths
    }
}

/// Lays one file of values over another, as Helm does: maps are merged, and anything else is replaced.
pub(crate) fn merge_values(below: &mut Node, above: &Node) {
    for (key, value) in above.entries() {
        match below.get_mut(key) {
            Some(old) if old.is_map() && value.is_map() => merge_values(old, value),
            _ => below.insert(key, value.clone()),
        }
    }
}

fn refers_to_an_address(schema: &[u8]) -> bool {
    let text = String::from_utf8_lossy(schema);
    text.split("\"$ref\"").skip(1).any(|rest| rest.split('"').nth(1).is_some_and(|it| !it.starts_with('#')))
}

fn document(files: &ChartFiles, name: &str, origin: &Origin) -> Result<Node> {
    let text = String::from_utf8_lossy(files.get(Path::new(name)).map_or(&[], Vec::as_slice));
    parse_value(text.trim_start_matches('\u{feff}'), origin).map_err(|error| error.about(name))
}

fn is_needed(path: &Path) -> bool {
    ["Chart.yaml", "values.yaml", "values.schema.json", "templates", "charts"].iter().any(|it| path.starts_with(it))
}

fn read_folder(chart: &Path, below: &Path, files: &mut ChartFiles) -> io::Result<()> {
    for entry in chart.join(below).read_dir()? {
        let path = below.join(entry?.file_name());
        if is_needed(&path) && chart.join(&path).is_file() {
            files.insert(path.clone(), std::fs::read(chart.join(&path))?);
        } else if is_needed(&path) && chart.join(&path).is_dir() && path.iter().count() < DEEPEST {
            read_folder(chart, &path, files)?;
        }
    }
    Ok(())
}

/// An archive holds one folder with the chart's name.
fn unpack(archive: impl Read, files: &mut ChartFiles) -> io::Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(archive).take(LARGEST)).entries()? {
        let mut entry = entry?;
        let path = PathBuf::from_iter(entry.path()?.iter().skip(1));
        if is_needed(&path) && entry.header().entry_type().is_file() {
            entry.read_to_end(files.entry(path).or_default())?;
        }
    }
    Ok(())
}
