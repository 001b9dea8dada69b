//! A manifest's `borrows`: the parts that it takes from a built-in one, as a fork of that agent does.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text::code;

#[derive(Debug, thiserror::Error)]
#[error("there is no built-in manifest with the part {}; borrow as in `borrows = [\"opencode/tools\"]`", code(.0.get_ref()))]
pub(crate) struct NoSuchPart(pub(super) Spanned<String>);

/// Adds each part to `own`, whose own values stand. `text_of` gives a built-in manifest by its name.
pub(super) fn take_parts<'t>(
    own: &mut DeTable<'t>,
    text_of: impl Fn(&str) -> Option<&'t str>,
) -> Result<(), NoSuchPart> {
    let listed = own
        .get("borrows")
        .and_then(|list| list.get_ref().as_array());
    let named = |part: &Spanned<DeValue<'_>>| {
        Some(Spanned::new(
            part.span(),
            part.get_ref().as_str()?.to_owned(),
        ))
    };
    let parts: Vec<_> = listed.into_iter().flatten().filter_map(named).collect();
    for part in parts {
        let mut keys = part.get_ref().split('/');
        let lender = keys
            .next()
            .and_then(&text_of)
            .and_then(|text| DeTable::parse(text).ok());
        let keys: Vec<&str> = keys.collect();
        let borrowed = lender.and_then(|lender| only(lender.into_inner(), &keys));
        add(own, borrowed.ok_or(NoSuchPart(part.clone()))?);
    }
    Ok(())
}

/// The table with nothing but what `keys` lead to.
fn only<'t>(table: DeTable<'t>, keys: &[&str]) -> Option<DeTable<'t>> {
    let (wanted, rest) = keys.split_first()?;
    let (key, mut value) = table.into_iter().find(|(key, _)| key.get_ref() == wanted)?;
    if !rest.is_empty() {
        *value.get_mut() = DeValue::Table(only(value.get_ref().as_table()?.clone(), rest)?);
    }
    Some(DeTable::from_iter([(key, value)]))
}

fn add<'t>(own: &mut DeTable<'t>, borrowed: DeTable<'t>) {
    for (key, value) in borrowed {
        match (own.get_mut(&key).map(Spanned::get_mut), value.get_ref()) {
            (Some(DeValue::Table(own)), DeValue::Table(inner)) => add(own, inner.clone()),
            (Some(_), _) => {}
            (None, _) => _ = own.insert(key, value),
        }
    }
}
