//! The manual's examples are run or parsed.

use std::path::{Path, PathBuf};

use crate::support::*;

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([root.join("README.md")])
        .collect()
}

fn blocks(language: &str) -> Vec<String> {
    let of_page = |page: String| {
        page.split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| {
                block
                    .strip_prefix(&format!("{language}\n"))
                    .map(str::to_owned)
            })
            .collect::<Vec<_>>()
    };
    let found: Vec<String> = pages()
        .iter()
        .map(|page| text(page))
        .flat_map(of_page)
        .collect();
    assert!(!found.is_empty(), "no {language} examples");
    found
}

#[test]
fn every_config_example_loads_and_every_json_example_parses() {
    for example in blocks("toml") {
        let machine = Machine::new();
        machine.configure(&example);
        assert_eq!(machine.run(&["rules"]).err, "", "{example}");
    }
    blocks("json")
        .iter()
        .for_each(|example| assert!(serde_json::from_str::<Value>(example).is_ok(), "{example}"));
}

#[test]
fn the_examples_of_every_managed_and_project_file_hold() {
    for (language, file) in [
        ("toml managed", "../managed.toml"),
        ("toml project", ".acp-gate.toml"),
    ] {
        for example in blocks(language) {
            let machine = Machine::new();
            machine.put(file, &example);
            let ran = machine.run(&["doctor"]);
            assert!(ran.status == 0 && ran.out.contains(" hold"), "{ran:?}");
        }
    }
}

#[test]
fn every_manifest_example_loads() {
    for example in blocks("toml manifest") {
        let machine = Machine::new();
        machine.add_manifest("example", &example);
        has(machine.run(&["doctor"]).out, &["example: not found"]);
    }
}

#[test]
fn every_shown_command_prints_what_is_shown() {
    for (command, shown) in blocks("console")
        .iter()
        .flat_map(|block| block.split("$ acp-gate ").skip(1))
        .filter_map(|example| example.split_once('\n'))
    {
        let (machine, words) = (Machine::new(), shlex::split(command).unwrap());
        let ran = machine.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
        has(
            ran.out + &ran.err,
            &shown
                .lines()
                .filter(|line| *line != "…")
                .collect::<Vec<_>>(),
        );
    }
}

#[test]
fn every_other_command_has_arguments_that_exist() {
    for line in blocks("sh")
        .concat()
        .lines()
        .filter_map(|line| line.strip_prefix("acp-gate "))
    {
        let words = shlex::split(line).unwrap();
        let own: Vec<&str> = words
            .iter()
            .map(String::as_str)
            .take_while(|word| *word != "--")
            .chain(["--help"])
            .collect();
        assert_eq!(Machine::new().run(&own).status, 0, "{line}");
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in pages() {
        for link in text(&page)
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|link| !link.contains("://"))
        {
            assert!(
                page.with_file_name(link).exists(),
                "{link} in {}",
                page.display()
            );
        }
    }
}
