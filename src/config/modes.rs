//! The start mode and the ceilings.

use super::options::{Options, Use};
use super::tiers::Tiers;
use crate::platform::variable;
use crate::policy::{Ceiling, Mode};

const MODE_VARIABLE: &str = "ACP_GATE_PERMISSION_MODE";

/// The start mode, if a flag, the environment or a file names one.
pub(super) fn given(
    options: &Options,
    tiers: &Tiers,
    purpose: Use,
) -> Result<Option<Mode>, String> {
    let inherited = variable(MODE_VARIABLE)
        .map(|name| {
            name.parse()
                .map_err(|why| format!("{MODE_VARIABLE}: {why}"))
        })
        .transpose()?;
    let filed = [&tiers.user, &tiers.managed]
        .into_iter()
        .find_map(|file| file.permission_mode.as_ref());
    let for_chats = inherited.or(filed.map(|mode| *mode.get_ref()));
    Ok(options.mode().or(match purpose {
        Use::Chat => for_chats,
        Use::Run => tiers
            .user
            .run
            .permission_mode
            .or(tiers.managed.run.permission_mode)
            .or(for_chats.filter(|mode| *mode < Mode::Default)),
    }))
}

pub(super) fn ceilings(options: &Options, tiers: &Tiers, given: Option<Mode>) -> Vec<Ceiling> {
    let in_file = tiers.user.ceiling_at(tiers.user.ceiling.as_ref());
    let own = options
        .own_ceiling()
        .or(in_file)
        .unwrap_or_else(|| Ceiling::implied_by(given.unwrap_or_default()));
    [own]
        .into_iter()
        .chain(tiers.managed.ceiling_at(tiers.managed.ceiling.as_ref()))
        .collect()
}

/// Any ceiling lowers a mode that was left out. Only an agent's lowers one that was given.
pub(super) fn start(given: Option<Mode>, ceilings: &[Ceiling], agents: Option<&Ceiling>) -> Mode {
    let left_out = || {
        ceilings
            .iter()
            .map(|ceiling| ceiling.mode)
            .fold(Mode::Default, Mode::min)
    };
    given
        .unwrap_or_else(left_out)
        .min(agents.map_or(Mode::Yolo, |ceiling| ceiling.mode))
}
