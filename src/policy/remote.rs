//! `gh api` and `curl`, whose options say whether a request only reads.

use super::arguments::Arguments;

impl Arguments<'_> {
    /// `None` if no method is named.
    fn names_get(&self, options: &str) -> Option<bool> {
        let mut methods = self.values(options).flatten().peekable();
        methods.peek()?;
        Some(methods.all(|method| ["GET", "HEAD"].contains(&&*method.to_uppercase())))
    }

    fn has_plain_headers(&self) -> bool {
        let mut headers = self.values("-H --header").flatten();
        headers.all(|header| !header.starts_with('@') && !header.to_lowercase().contains("method"))
    }
}

pub(super) fn is_github_read(arguments: &Arguments<'_>) -> bool {
    let [endpoint] = arguments.operands[..] else {
        return false;
    };
    let mut fields = arguments
        .values("-f -F --field --raw-field")
        .flatten()
        .peekable();
    let has_fields = fields.peek().is_some();
    // A value that starts with `@` names a file.
    let are_plain = fields.all(|field| !field.contains("=@") && !field.contains("mutation"));
    let reads = match arguments.names_get("-X --method") {
        Some(is_get) => is_get,
        // Fields make it a POST, which is also how GraphQL is asked.
        None => !has_fields || endpoint.text == "graphql",
    };
    reads && are_plain && arguments.has_plain_headers() && !endpoint.text.contains("://")
}

/// The host and port, if all that it does is get pages from there and print them.
pub(super) fn host_of_get(arguments: &Arguments<'_>) -> Option<String> {
    let is_plain = arguments.names_get("-X --request").unwrap_or(true)
        && arguments.has_plain_headers()
        && arguments
            .values("-o --output")
            .flatten()
            .all(|file| file == "/dev/null")
        && arguments
            .values("-w --write-out")
            .flatten()
            .all(|format| !format.contains('@') && !format.contains("output"));
    let mut hosts = arguments.operands.iter().map(|word| host(&word.text));
    let first = hosts.next()??;
    (is_plain && hosts.all(|host| host.as_ref() == Some(&first))).then_some(first)
}

fn host(address: &str) -> Option<String> {
    let rest = address
        .strip_prefix("https://")
        .or(address.strip_prefix("http://"));
    let rest = rest.or(
        Some(address).filter(|bare| bare.starts_with("localhost") || bare.starts_with("127."))
    )?;
    let host = rest.split(['/', '?', '#']).next()?;
    let is_plain = host
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || ".-:".contains(c));
    (is_plain && !host.is_empty()).then(|| host.to_lowercase())
}
