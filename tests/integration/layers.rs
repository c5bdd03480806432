//! Imports point one way.

use crate::harness::project_file;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Each may use those before it.
const LAYERS: [&str; 17] = [
    "base",
    "document",
    "k8s",
    "controller",
    "load",
    "import",
    "scenario",
    "sim",
    "results",
    "lint",
    "render",
    "edit",
    "study",
    "views",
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
fn controllers_loads_and_the_engine_touch_no_file_clock_or_terminal() {
    for (path, code) in sources("controller").chain(sources("load")).chain(sources("sim")) {
        assert!(
            !["std::fs", "std::io", "std::time", "std::env", "std::net"].iter().any(|module| code.contains(module)),
            "{path:?}"
        );
    }
}

#[test]
fn no_command_but_serve_uses_another() {
    let root = project_file("src/commands");
    let command_of = |path: &Path| {
        let first = Path::new(path.strip_prefix(&root).ok()?.iter().next()?);
        Some(first.file_stem()?.to_str()?.to_owned())
    };
    let commands: BTreeSet<_> = sources("commands").filter_map(|(path, _)| command_of(&path)).collect();
    let mut users = BTreeSet::new();
    for (path, code) in sources("commands") {
        let Some(own) = command_of(&path) else { continue };
        let inner = path.strip_prefix(&root).unwrap().with_extension("");
        let module = Vec::from_iter(Path::new("commands").join(inner).iter().map(|it| it.to_str().unwrap().to_owned()));
        let imported =
            imports(&module, &code, "use").into_iter().filter(|it| it[0] == "commands").map(|it| it[1].clone());
        let named = commands.iter().filter(|other| code.contains(&format!("commands::{other}"))).cloned();
        if imported.chain(named).any(|used| used != own && commands.contains(&used)) {
            users.insert(own);
        }
    }
    assert_eq!(Vec::from_iter(users), ["serve", "tests"]);
}

type Module = Vec<String>;

/// The paths that `use` lines bring in, from the crate's root, with one level of braces opened.
fn imports(module: &Module, code: &str, keyword: &str) -> Vec<Module> {
    let mut paths = Vec::new();
    for statement in code.split(&format!("\n{keyword} ")).skip(1).map(|rest| rest.split(';').next().unwrap()) {
        let (stem, items) = statement.split_once('{').unwrap_or(("", statement));
        for item in items.split([',', '}']).map(str::trim).filter(|item| !item.is_empty()) {
            let mut path = module.clone();
            for part in format!("{stem}{item}").split("::") {
                match part {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    _ => path.push(part.to_owned()),
                }
            }
            paths.push(path);
        }
    }
    paths
}

/// A module and the files in its folder are one unit, so only files beside each other are compared.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let root = project_file("src");
    let name = |path: &Path| -> Module {
        path.strip_prefix(&root).unwrap().with_extension("").iter().map(|it| it.to_str().unwrap().to_owned()).collect()
    };
    let modules: BTreeMap<_, _> =
        LAYERS.into_iter().flat_map(sources).map(|(path, code)| (name(&path), code)).collect();
    // What a parent passes on still comes from its child.
    let mut homes = BTreeMap::new();
    for (module, code) in &modules {
        for path in
            ["pub(crate) use", "pub(super) use", "pub use", "use"].iter().flat_map(|it| imports(module, code, it))
        {
            if modules.contains_key(&path[..path.len().min(module.len() + 1)]) && path.starts_with(module) {
                homes.insert([&module[..], &path[path.len() - 1..]].concat(), path);
            }
        }
    }
    let mut uses = BTreeSet::new();
    for (module, code) in modules.iter().filter(|(module, _)| !module.iter().any(|part| part == "tests")) {
        for path in imports(module, code, "use") {
            let path = homes.get(&path).unwrap_or(&path);
            let shared = module.iter().zip(path).take_while(|(own, other)| own == other).count();
            if shared < module.len().min(path.len()) && modules.contains_key(&path[..=shared]) {
                uses.insert((module[..=shared].join("/"), path[..=shared].join("/")));
            }
        }
    }
    assert!(uses.contains(&("commands/serve".to_owned(), "commands/run".to_owned())));
    // Files that use nothing, or that nothing uses, are in no circle. What cannot be peeled away is.
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = uses.iter().cloned().unzip();
        let before = uses.len();
        uses.retain(|(user, target)| used.contains(user) && users.contains(target));
        if uses.len() == before {
            break;
        }
    }
    assert!(uses.is_empty(), "{uses:#?}");
}
