//! The rules of `docs/architecture.md`, checked on the source.
#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree};

/// One source file, less its tests. It is known by its module's path, such as `core::turn`.
#[derive(Default)]
struct Module {
    imports: BTreeMap<String, Vec<String>>,
    paths: Vec<Vec<String>>,
    literals: Vec<String>,
    types: Vec<String>,
}

struct Source(BTreeMap<Vec<String>, Module>);

fn root() -> PathBuf {
    env!("CARGO_MANIFEST_DIR").into()
}

impl Source {
    fn read() -> Self {
        let mut source = Self(BTreeMap::new());
        source.add(Vec::new(), &root().join("src/lib.rs"));
        source
    }

    fn add(&mut self, name: Vec<String>, file: &Path) {
        let mut module = Module::default();
        for item in syn::parse_file(&std::fs::read_to_string(file).unwrap())
            .unwrap()
            .items
        {
            let tokens = item.to_token_stream();
            let text = tokens.to_string();
            if ["test", "fuzzing", "windows"]
                .iter()
                .any(|cfg| text.starts_with(&format!("# [cfg ({cfg})]")))
            {
                continue;
            }
            match item {
                Item::Mod(child) => {
                    let child = [name.clone(), vec![child.ident.to_string()]].concat();
                    self.add(
                        child.clone(),
                        &root().join(format!("src/{}.rs", child.join("/"))),
                    );
                    continue;
                }
                Item::Use(import) => {
                    module.import(&import.tree, Vec::new());
                    continue;
                }
                Item::Struct(item) => module.types.push(item.ident.to_string()),
                Item::Enum(item) => module.types.push(item.ident.to_string()),
                Item::Trait(item) => module.types.push(item.ident.to_string()),
                Item::Type(item) => module.types.push(item.ident.to_string()),
                _ => {}
            }
            module.scan(tokens);
        }
        self.0.insert(name, module);
    }

    /// The module that defines what `path` names in `module`, through every re-export.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<Vec<String>> {
        let (first, rest) = path.split_first()?;
        let child = [module, std::slice::from_ref(first)].concat();
        match first.as_str() {
            "crate" => self.resolve(&[], rest),
            "super" => self.resolve(&module[..module.len() - 1], rest),
            _ if self.0.contains_key(&child) && !rest.is_empty() => self.resolve(&child, rest),
            _ => match self.0[module].imports.get(first) {
                Some(import) if import[0] != *first || self.0.contains_key(&child) => {
                    self.resolve(module, &[import, rest].concat())
                }
                _ => (!self.0.contains_key(&child)).then(|| module.to_vec()),
            },
        }
    }

    /// For each file, the other files that it uses.
    fn uses(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut uses = BTreeMap::new();
        for (name, module) in &self.0 {
            let used = module
                .paths
                .iter()
                .filter_map(|path| self.resolve(name, path));
            uses.insert(
                name.join("::"),
                used.filter(|used| used != name)
                    .map(|used| used.join("::"))
                    .collect(),
            );
        }
        uses
    }
}

impl Module {
    fn import(&mut self, tree: &UseTree, mut path: Vec<String>) {
        match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.import(&step.tree, path);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.import(tree, path.clone());
                }
            }
            UseTree::Name(name) => {
                if name.ident != "self" {
                    path.push(name.ident.to_string());
                }
                self.imports.insert(path.last().unwrap().clone(), path);
            }
            UseTree::Rename(_) | UseTree::Glob(_) => panic!("{path:?} hides what it imports"),
        }
    }

    /// Goes by tokens, so that it sees inside macros too.
    fn scan(&mut self, tokens: TokenStream) {
        let mut before = String::new();
        for token in tokens {
            match &token {
                TokenTree::Group(group) if group.stream().to_string().starts_with("doc =") => {}
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Literal(literal) => self
                    .literals
                    .push(literal.to_string().trim_matches('"').into()),
                TokenTree::Ident(name) if before.ends_with("::") => {
                    self.paths.last_mut().unwrap().push(name.to_string());
                }
                TokenTree::Ident(name) if before == "." => {
                    self.paths.push(vec![format!(".{name}")])
                }
                TokenTree::Ident(name) => self.paths.push(vec![name.to_string()]),
                TokenTree::Punct(punct) => {
                    before.push(punct.as_char());
                    continue;
                }
            }
            before.clear();
        }
    }
}

/// The layer of each top-level module, from the table in the manual.
fn layers() -> BTreeMap<String, usize> {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let mut layers = BTreeMap::new();
    for row in page.lines() {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        if let ["", layer, modules, ..] = cells[..]
            && let Ok(layer) = layer.parse()
        {
            layers.extend(
                modules
                    .split(", ")
                    .map(|name| (name.trim_matches('`').to_owned(), layer)),
            );
        }
    }
    layers
}

fn top(file: &str) -> &str {
    file.split("::").next().unwrap()
}

#[test]
fn a_module_uses_only_the_layers_before_its_own() {
    let layers = layers();
    let mut uses = Source::read().uses();
    uses.remove("");
    assert!(
        uses["gate::translator"].contains("core::router"),
        "the scan sees through re-exports"
    );
    let modules: BTreeSet<&str> = uses.keys().map(|file| top(file)).collect();
    assert_eq!(modules, layers.keys().map(String::as_str).collect());
    let mut upwards = Vec::new();
    for (file, used) in &uses {
        for used in used.iter().filter(|used| top(used) != top(file)) {
            if layers[top(used)] >= layers[top(file)] {
                upwards.push(format!("{file} uses {used}"));
            }
        }
    }
    assert_eq!(upwards, [""; 0]);
}

#[test]
fn no_files_use_each_other_in_a_circle() {
    let uses = Source::read().uses();
    let leads_to = |start: &String, end: &String| {
        let mut reached = BTreeSet::from([start]);
        let mut next = vec![start];
        while let Some(file) = next.pop() {
            next.extend(uses[file].iter().filter(|used| reached.insert(used)));
        }
        reached.contains(end)
    };
    assert!(leads_to(&"cli".into(), &"wire::json".into()));
    let mut circular = Vec::new();
    for (file, used) in &uses {
        for used in used.iter().filter(|used| leads_to(used, file)) {
            circular.push(format!("{file} uses {used}"));
        }
    }
    assert_eq!(circular, [""; 0]);
}

#[test]
fn each_type_name_is_used_once() {
    let mut files = BTreeMap::<String, Vec<String>>::new();
    let mut modules = Source::read().0;
    // It takes the place of `sandbox::linux` on other systems.
    modules.retain(|name, _| name.join("::") != "sandbox::absent");
    for (name, module) in modules {
        for defined in module.types {
            files.entry(defined).or_default().push(name.join("::"));
        }
    }
    assert_eq!(files["Session"], ["core::session"]);
    files.retain(|_, files| files.len() > 1);
    assert!(files.is_empty(), "{files:?}");
}

#[test]
fn only_acp_knows_the_protocols_methods_and_keys() {
    const KEYS: [&str; 16] = [
        "_meta",
        "sessionId",
        "sessionUpdate",
        "toolCall",
        "toolCallId",
        "rawInput",
        "rawOutput",
        "locations",
        "optionId",
        "configOptions",
        "configId",
        "modeId",
        "stopReason",
        "clientCapabilities",
        "agentInfo",
        "newText",
    ];
    let is_protocols = |literal: &String| {
        KEYS.contains(&literal.as_str())
            || ["session/", "fs/", "terminal/", "$/"]
                .iter()
                .any(|start| literal.starts_with(start))
    };
    let source = Source::read();
    let knowing = source
        .0
        .iter()
        .filter(|(_, module)| module.literals.iter().any(is_protocols));
    let mut knowing: Vec<String> = knowing.map(|(name, _)| name.join("::")).collect();
    assert!(
        knowing.contains(&"acp::call".into()),
        "the scan sees literals"
    );
    // Grok's own methods happen to name their session and their call as ACP does.
    knowing.retain(|file| top(file) != "acp" && file != "flavor::grok");
    assert_eq!(knowing, [""; 0]);
}

#[test]
fn nothing_up_to_the_gate_touches_the_machine() {
    let layers = layers();
    let source = Source::read();
    let is_impure = |module: &Module| {
        module
            .imports
            .values()
            .chain(&module.paths)
            .any(|path| match &path[..] {
                [first, ..] if first == "tokio" => true,
                [first, second, ..]
                    if first == "std"
                        && ["fs", "env", "net", "process", "thread"].contains(&&**second) =>
                {
                    true
                }
                _ => path
                    .iter()
                    .any(|name| name == "Instant" || name == "SystemTime"),
            })
    };
    let impure: BTreeSet<String> = source
        .0
        .iter()
        .filter(|(_, module)| is_impure(module))
        .filter_map(|(name, _)| name.first().cloned())
        .collect();
    let early = impure
        .iter()
        .filter(|module| layers[*module] <= layers["gate"]);
    assert_eq!(early.collect::<Vec<_>>(), [""; 0]);
    assert!(impure.contains("bridge"), "the scan sees imports");
}
