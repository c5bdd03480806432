//! Imports point one way.

use crate::harness::project_file;
use std::path::{Path, PathBuf};

/// Each may use those before it.
const LAYERS: [&str; 13] = [
    "base",
    "document",
    "k8s",
    "controller",
    "load",
    "import",
    "scenario",
    "sim",
    "results",
    "render",
    "commands",
    "api",
    "cli",
];

fn files_of(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_of(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|extension| *extension == "rs").map(|_| path.to_owned()).into_iter().collect()
        }
    }
}

fn sources(layer: &str) -> impl Iterator<Item = (PathBuf, String)> {
    let paths =
        [format!("src/{layer}"), format!("src/{layer}.rs")].map(|path| files_of(Path::new(&project_file(&path))));
    paths.concat().into_iter().map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

#[test]
fn no_layer_uses_one_above_it() {
    for (place, layer) in LAYERS.iter().enumerate() {
        for (path, code) in sources(layer) {
            for import in code.split("crate::").skip(1) {
                let used: String = import.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
                assert!(
                    used == "testing" || LAYERS[..=place].contains(&used.as_str()),
                    "{path:?} uses `crate::{used}`"
                );
            }
        }
    }
}

#[test]
fn every_module_has_its_place_among_the_layers() {
    for entry in std::fs::read_dir(project_file("src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(LAYERS.contains(&name) || ["lib", "main", "testing"].contains(&name), "{path:?}");
    }
}

#[test]
fn controllers_and_the_engine_touch_no_file_clock_or_terminal() {
    for (path, code) in sources("controller").chain(sources("sim")) {
        assert!(
            !["std::fs", "std::io", "std::time", "std::env", "std::net"].iter().any(|module| code.contains(module)),
            "{path:?}"
        );
    }
}
