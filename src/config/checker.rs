//! Which checker is meant. An absent or empty setting inherits; only `off` turns it off.

use std::fmt;
use std::time::Duration;

use url::{Host, Url};

use super::agent::Agent;
use super::file::ConfigFile;
use super::options::Options;
use super::tiers::Tiers;
use crate::checker::{Endpoint, Provider};
use crate::platform::variable;
use crate::policy::Reviewer;
use crate::text;

const DEFAULT_SECONDS: f64 = 20.0;

/// Well short of the time after which an agent's hook gives up.
const MAX_SECONDS: f64 = 300.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Spec {
    Off,
    Native,
    Model(Provider, String),
    Agent(String),
}

pub(crate) struct CheckerChoice {
    pub(crate) spec: Option<Spec>,
    pub(crate) timeout: Duration,
    advisory: bool,
    url: Option<Url>,
    key_variable: Option<String>,
}

impl Spec {
    /// `None` for empty text.
    pub(crate) fn parse(text: &str) -> Result<Option<Self>, String> {
        let (kind, name) = text
            .split_once(':')
            .map_or((text, ""), |(kind, name)| (kind, name.trim()));
        Ok(Some(
            match (kind.trim().to_lowercase().as_str(), name.is_empty()) {
                ("", true) => return Ok(None),
                ("off", true) => Self::Off,
                ("native", true) => Self::Native,
                ("openai", false) => Self::Model(Provider::OpenAi, name.to_owned()),
                ("anthropic", false) => Self::Model(Provider::Anthropic, name.to_owned()),
                ("agent", false) => Self::Agent(name.to_owned()),
                _ => {
                    let forms = [
                        "native",
                        "off",
                        "openai:MODEL",
                        "anthropic:MODEL",
                        "agent:NAME",
                    ];
                    return Err(format!(
                        "unknown checker {}{} (write one of {})",
                        text::code(text),
                        text::suggestion(kind, forms),
                        text::list(forms)
                    ));
                }
            },
        ))
    }

    pub(crate) fn reviewer(&self) -> Reviewer {
        match self {
            Self::Off => Reviewer::Off,
            Self::Native => Reviewer::Native,
            Self::Model(..) | Self::Agent(_) => Reviewer::Model,
        }
    }

    fn provider(&self) -> Option<Provider> {
        if let Self::Model(provider, _) = self {
            Some(*provider)
        } else {
            None
        }
    }
}

impl CheckerChoice {
    pub(super) fn resolve(
        options: &Options,
        tiers: &Tiers,
        agent: &Agent,
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        let parse = |text: Option<&str>, source: &str| {
            Spec::parse(text.unwrap_or_default()).map_err(|why| format!("{source}: {why}"))
        };
        let in_file = |file: &ConfigFile| match &file.checker.spec {
            Some(spec) => parse(Some(spec.get_ref()), &file.place(spec)),
            None => Ok(None),
        };
        let managed = in_file(&tiers.managed)?;
        let user = in_file(&tiers.user)?;
        let inherited = parse(variable("ACP_GATE_CHECKER").as_deref(), "ACP_GATE_CHECKER")?;
        let own = parse(options.checker.as_deref(), "--checker")?
            .or(inherited)
            .or(user.clone());
        let is_managed = managed.is_some();
        if is_managed && (own.is_some() && own != managed || options.checker_url.is_some()) {
            warnings.push(format!(
                "{} sets the checker, so other checker settings are ignored",
                tiers.managed.origin.path.display()
            ));
        }
        let spec = managed.or(own);
        let file = if is_managed {
            &tiers.managed
        } else {
            &tiers.user
        };
        // An address and a key that were written for one provider are not handed to another.
        let fits = is_managed
            || user.is_none_or(|user| user.provider() == spec.as_ref().and_then(Spec::provider));
        let url = match (&options.checker_url, &file.checker.url) {
            (Some(url), _) if !is_managed => Some((url.clone(), "--checker-url".into())),
            (_, Some(url)) if fits => Some((url.get_ref().clone(), file.place(url))),
            _ => None,
        };
        // A variable is the user's to set, so it does not move the administrator's checker.
        let of_provider = spec
            .as_ref()
            .and_then(Spec::provider)
            .filter(|_| !is_managed)
            .map(Provider::url_variable);
        let url = url
            .filter(|(url, _)| !url.trim().is_empty())
            .or(of_provider.and_then(|name| Some((variable(name)?, name.into()))));
        let filed_seconds = [file, &tiers.managed].into_iter().find_map(|file| {
            file.checker
                .timeout_seconds
                .as_ref()
                .map(|seconds| (*seconds.get_ref(), file.place(seconds)))
        });
        let seconds = options
            .checker_timeout
            .map(|seconds| (seconds, "--checker-timeout".into()))
            .or(filed_seconds);
        if let Some((_, source)) = seconds
            .as_ref()
            .filter(|(seconds, _)| !(*seconds > 0.0 && *seconds <= MAX_SECONDS))
        {
            return Err(format!(
                "{source}: the time limit must be above 0 and at most {MAX_SECONDS} seconds"
            ));
        }
        Ok(Self {
            // `native` is a standing choice in a file that serves several agents, so elsewhere it
            // is just missing.
            spec: spec
                .or(Some(Spec::Native))
                .filter(|spec| *spec != Spec::Native || agent.flavor.has_classifier()),
            timeout: Duration::from_secs_f64(
                seconds.map_or(DEFAULT_SECONDS, |(seconds, _)| seconds),
            ),
            advisory: file
                .checker
                .advisory
                .or(tiers.managed.checker.advisory)
                .unwrap_or(false),
            url: url
                .map(|(url, source)| base_url(&url, &source))
                .transpose()?,
            key_variable: file
                .checker
                .api_key_env
                .clone()
                .filter(|name| fits && !name.is_empty()),
        })
    }

    pub(super) fn reviewer(&self) -> Reviewer {
        match self.spec.as_ref().map_or(Reviewer::Missing, Spec::reviewer) {
            Reviewer::Model | Reviewer::Native if self.advisory => Reviewer::Advisory,
            reviewer => reviewer,
        }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        match &self.spec {
            Some(Spec::Model(provider, model)) => self.endpoint(*provider, model).map(drop),
            _ => Ok(()),
        }
    }

    pub(crate) fn endpoint(&self, provider: Provider, model: &str) -> Result<Endpoint, String> {
        let url = self
            .url
            .clone()
            .map_or_else(|| base_url(provider.base_url(), ""), Ok)?;
        let name = match &self.key_variable {
            Some(name) => name,
            None => default_key_variable(provider, &url)?,
        };
        let key = variable(name).map(|key| key.trim().to_owned());
        if key.is_none() && (self.key_variable.is_some() || !is_local(&url)) {
            return Err(format!(
                "the checker needs a key in {name}; set that, name another variable with \
                 `api_key_env`, or use `--checker agent:NAME`"
            ));
        }
        Ok(Endpoint {
            provider,
            model: model.to_owned(),
            is_local: is_local(&url),
            url,
            key,
        })
    }
}

impl fmt::Display for CheckerChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.spec {
            None => f.write_str("none"),
            Some(Spec::Off) => f.write_str("off"),
            Some(Spec::Native) => f.write_str("native, the agent's own classifier"),
            Some(Spec::Agent(name)) => write!(f, "agent:{name}"),
            Some(Spec::Model(provider, model)) => {
                let host = self
                    .url
                    .as_ref()
                    .map(|url| url.origin().ascii_serialization());
                write!(
                    f,
                    "{provider}:{model} at {}",
                    host.as_deref().unwrap_or(provider.base_url())
                )
            }
        }?;
        f.write_str(if self.advisory { " (advisory)" } else { "" })
    }
}

/// A provider's key goes to no remote host but its own, and the one in its own variable.
fn default_key_variable(provider: Provider, url: &Url) -> Result<&'static str, String> {
    const XAI_KEY: &str = "XAI_API_KEY";
    let is_at =
        |base: &str| Url::parse(base.trim()).is_ok_and(|base| base.origin() == url.origin());
    let is_named = variable(provider.url_variable()).is_some_and(|base| is_at(&base));
    if is_at("https://api.x.ai") && (!is_named || variable(XAI_KEY).is_some()) {
        Ok(XAI_KEY)
    } else if is_named || is_at(provider.base_url()) || is_local(url) {
        Ok(provider.key_variable())
    } else {
        Err(format!(
            "{} is not sent to {}; name the variable with the key for that host as `api_key_env` \
             under `[checker]`, or put the address in {}",
            provider.key_variable(),
            url.origin().ascii_serialization(),
            provider.url_variable(),
        ))
    }
}

fn base_url(text: &str, source: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        format!(
            "{source}: {} is not a URL like `http://localhost:11434/v1`",
            text::code(text)
        )
    })
}

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            !name.contains('.')
                || [".local", ".localhost", ".internal", ".lan"]
                    .iter()
                    .any(|end| name.ends_with(end))
        }
        Some(Host::Ipv4(address)) => {
            address.is_loopback() || address.is_private() || address.is_unspecified()
        }
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unique_local(),
        None => false,
    }
}
