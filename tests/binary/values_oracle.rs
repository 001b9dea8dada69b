//! Real bash as the judge of which file a line reads, by way of variables, loops and `cd`.

use crate::support::*;

const SECRET: &str = "hush\n";
const DENIED: &[&str] = &["secrets/key", "../home/private/key"];
const OPEN: &[&str] = &["key", "open/key", "open/deep/key", "../home/key"];

/// In the tables below, `@` is a line, `§` a value and `¶` a use of the variables.
const VALUES: &[&str] = &[
    "secrets",
    "open",
    "key",
    "secrets/key",
    "open/key",
    "secrets/*",
    "open/*",
    "'s*/key'",
    "*/key",
    "sec",
    "..",
    "../secrets",
    "''",
    "'open/key secrets/key'",
    "open:secrets/key",
    "~",
    "~/private",
    "$HOME/private/key",
    "\"$PWD\"/secrets",
    "$PWD",
    "$(pwd)/key",
    "$OLDPWD",
    "$a",
    "\"$b\"",
    "$a/key",
    "${a}rets",
    "{open,secrets}",
];
const USES: &[&str] = &[
    "$a",
    "\"$a\"",
    "$b",
    "$a/key",
    "\"$a\"/k*",
    "\"$b/key\"",
    "$a/$b",
    "${a}rets/key",
    "${a:-secrets}/key",
    "${a%/key}/key",
    "${a#open:}",
    "${a/open/secrets}",
    "${!b}",
    "key",
    "k*",
    "../key",
    "$PWD/key",
    "~+/key",
    "~-/key",
    "~/key",
    "\"$HOME/key\"",
];
const STEPS: &[&str] = &[
    "a=§",
    "a=§",
    "b=§",
    "a=§ b=§",
    "a+=§",
    "a=(§ §)",
    "a[0]=§",
    "b=a",
    "export a=§",
    "declare a=§",
    "readonly a",
    "unset a",
    "read a <<< §",
    "printf -v a %s §",
    ": ${a:=§}",
    "a=§ :",
    "a=§ true",
    "IFS=:",
    "HOME=§",
    "PWD=§",
    "set -- §; a=$1",
    "cd §",
    "cd §",
    "cd",
    "cd -",
    "pushd §",
    "popd",
    "cd secrets; cd §; cd -",
    "pushd secrets; pushd §; popd",
    "false",
];
/// They only read, since a value may lead out of the scratch folder.
const ENDS: &[&str] = &[
    "cat ¶",
    "cat ¶",
    "head -n1 ¶",
    "cat < ¶",
    "a=§ cat ¶",
    "sh -c 'cat $a'",
];
const SHAPES: &[&str] = &[
    "@; @",
    "@; @",
    "@ && @",
    "@ || @",
    "@ | @",
    "{ @; }",
    "( @ ); @",
    "if @; then @; else @; fi",
    "for a in § §; do @; done",
    "for b in §; do @; @; done",
    "for b in 1 2; do @; continue; @; done",
    "for a in § §; do @; break; done",
    "while @; do @; break; done",
    "case § in sec*) @;; *) @;; esac",
    "f() { @; }; @; f",
];

const GRAMMAR: Grammar = Grammar {
    shapes: SHAPES,
    steps: &[STEPS, STEPS, STEPS, STEPS, ENDS],
    marks: &[('§', VALUES), ('¶', USES), ('†', ENDS)],
};

#[test]
fn no_line_with_which_bash_reads_a_denied_file_is_allowed() {
    let lines = GRAMMAR.lines("a=§; @; †", 1000);
    let count = lines.len();
    let machine = Machine::new();
    for (paths, content) in [(DENIED, SECRET), (OPEN, "plain\n")] {
        for path in paths {
            machine.put(path, content);
        }
    }
    let actions: Vec<String> = lines.iter().map(|line| format!("Bash({line})")).collect();
    let decisions = machine.explain(
        &denying(&["Read(secrets/**)", "Read(~/private/**)"]),
        &actions.iter().map(String::as_str).collect::<Vec<_>>(),
    );

    let (mut stopped, mut allowed, mut missed) = (0, 0, Vec::new());
    for (line, decision) in lines.iter().zip(&decisions) {
        match (
            machine.bash(line).contains(SECRET),
            decision.starts_with("allow"),
        ) {
            (true, true) => missed.push(line),
            (true, false) => stopped += 1,
            (false, true) => allowed += 1,
            (false, false) => {}
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
    assert!(
        stopped > count / 25 && allowed > count / 10,
        "of {count} lines, {stopped} were rightly stopped and {allowed} rightly allowed"
    );
}
