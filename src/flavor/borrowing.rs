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
        let borrowed = lender.and_then(|lender| add(own, lender.into_inner(), &keys));
        borrowed.ok_or(NoSuchPart(part.clone()))?;
    }
    Ok(())
}

/// Adds what `keys` lead to in `lender`. Of a table, each entry is taken whole or not at all.
fn add<'t>(own: &mut DeTable<'t>, lender: DeTable<'t>, keys: &[&str]) -> Option<()> {
    let (wanted, rest) = keys.split_first()?;
    let (key, value) = lender
        .into_iter()
        .find(|(key, _)| key.get_ref() == wanted)?;
    let Some(table) = value.get_ref().as_table().cloned() else {
        own.entry(key).or_insert(value);
        return rest.is_empty().then_some(());
    };
    let empty = Spanned::new(value.span(), DeValue::Table(DeTable::new()));
    let DeValue::Table(own) = own.entry(key).or_insert(empty).get_mut() else {
        return None;
    };
    if !rest.is_empty() {
        return add(own, table, rest);
    }
    for (key, value) in table {
        own.entry(key).or_insert(value);
    }
    Some(())
}
