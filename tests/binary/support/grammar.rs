//! Seeded command lines, made from templates.

use fastrand::Rng;

/// In a template, `@` is a line. Each other mark stands for one of its own texts.
pub(crate) struct Grammar {
    /// Lines made of lines.
    pub(crate) shapes: &'static [&'static str],
    /// Simple lines. Each list is as likely as the next.
    pub(crate) steps: &'static [&'static [&'static str]],
    pub(crate) marks: &'static [(char, &'static [&'static str])],
}

impl Grammar {
    /// `usual` of them, or as many as `ORACLE_LINES` says.
    pub(crate) fn lines(&self, template: &str, usual: u64) -> Vec<String> {
        let count = std::env::var("ORACLE_LINES").map_or(usual, |count| count.parse().unwrap());
        (0..count)
            .map(|seed| self.fill(&mut Rng::with_seed(seed), template, 2))
            .collect()
    }

    fn fill(&self, random: &mut Rng, template: &str, depth: usize) -> String {
        let mut text = String::new();
        for c in template.chars() {
            let choices = match self.marks.iter().find(|(mark, _)| *mark == c) {
                Some((_, choices)) => choices,
                None if c == '@' && depth > 0 && random.bool() => self.shapes,
                None if c == '@' => self.steps[random.usize(..self.steps.len())],
                None => {
                    text.push(c);
                    continue;
                }
            };
            let chosen = choices[random.usize(..choices.len())];
            text += &self.fill(random, chosen, depth.saturating_sub(1));
        }
        text
    }
}
