//! Which variables can change what another command does.

use std::sync::LazyLock;

use regex::Regex;

use super::state::{is_shells_own, leading_name};
use super::word::{Word, WordKind};

/// Whether setting it may steer the shell, or a program to which it is exported already.
pub(crate) fn steers(name: &str) -> bool {
    static STEERING: LazyLock<Regex> = LazyLock::new(|| {
        let whole = "IFS|ENV|HOME|SHELL|USER|LOGNAME|HOST|PS[0-4]|PROMPT.*|GLOBIGNORE|EXECIGNORE|\
            TMP|TEMP|TMPDIR|TMPPREFIX|TMOUT|TZ|LANG|LANGUAGE|TERM.*|HIST.*|MAIL.*|VISUAL|BROWSER|\
            LESS.*|CC|CXX|LD|AR|MAKE.*|POSIXLY_CORRECT|ZDOTDIR|.*NULLCMD|VIRTUAL_ENV|\
            [a-z]*path|argv|commands|functions|aliases|options|manpath|module_path";
        let start = "LD_|DYLD_|LC_|GIT_|GH_|GITHUB_|SSH_|SSL_|GPG|GNUPG|XDG_|GREP_|RIPGREP_|AWK|JQ_|\
            NODE_|(?i:npm_|pnpm_)|YARN_|BUN_|DENO_|COREPACK_|PYTHON|PYENV|PIP_|UV_|CONDA|RUBY|GEM_|\
            BUNDLE_|PERL|PHP|LUA_|JAVA|JDK_|_JAVA|GRADLE_|MAVEN_|DOTNET_|MIX_|ERL_|CARGO|RUST|CGO_|\
            GO(?:PATH|ROOT|BIN|ENV|PROXY|TOOLCHAIN|WORK)|ASDF_|MISE_|NVM_|VOLTA_|NIX_|AWS_|AZURE_|\
            GOOGLE_|CLOUDSDK_|KUBE|HELM_|DOCKER_|COMPOSE_|TF_|PG|MYSQL|REDIS_|DATABASE_|DB_|CURL_";
        let end = "[A-Z]PATH|_LIBRARY_PATH|_CONFIG_PATH|_HOME|_OPTS|_OPTIONS|FLAGS|(?i:_proxy)|\
            _CONFIG|_ENV|_PROFILE|PAGER|EDITOR|ASKPASS";
        Regex::new(&format!("^(?:PATH|{whole})$|^(?:{start})|(?:{end})$"))
            .expect("the pattern is a constant")
    });
    is_shells_own(name) || STEERING.is_match(name)
}

/// Whether `NAME=value` by itself only gives a name to the value.
pub(crate) fn only_names(assignment: &Word) -> bool {
    let (name, rest) = leading_name(&assignment.text);
    !name.is_empty() && (rest.starts_with('=') || rest.starts_with("+=")) && !steers(name)
}

/// Whether `NAME=value` is known to change no more than how a program prints, or that it tests.
pub(crate) fn is_harmless_setting(assignment: &Word) -> bool {
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        let with_any_word = "CI|NO_COLOR|FORCE_COLOR|CLICOLOR|CLICOLOR_FORCE|CARGO_TERM_COLOR|TERM|\
            COLUMNS|LINES|LANG|LC_ALL|LC_COLLATE|LC_CTYPE|DEBUG|VERBOSE|LOG_LEVEL|RUST_LOG|\
            RUST_BACKTRACE|RUST_TEST_THREADS|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|PYTHONHASHSEED|\
            NODE_NO_WARNINGS|CGO_ENABLED|GOOS|GOARCH|GIT_TERMINAL_PROMPT|GIT_OPTIONAL_LOCKS";
        let settings = [
            &format!(r"(?:{with_any_word})=[\w.,:=*-]*"),
            r"TZ=\w+(?:/\w+)?",
            "(?:NODE|MIX|RAILS|RACK|APP)_ENV=(?:test|dev|development)",
            "(?:GIT_|GH_)?PAGER=(?:cat)?",
            "GIT_EDITOR=true",
        ];
        Regex::new(&format!("(?-u)^(?:{})$", settings.join("|")))
            .expect("the pattern is a constant")
    });
    // A wildcard is none in an assignment.
    assignment.kind != WordKind::Dynamic && HARMLESS.is_match(&assignment.text)
}
