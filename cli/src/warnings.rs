//! What a bake leaves out or mends, said once for each kind.

use std::collections::HashMap;

/// In the order in which each kind first came up.
#[derive(Clone, Debug, Default)]
pub(crate) struct Warnings {
    entries: Vec<Entry>,
    by_text: HashMap<String, usize>,
}

#[derive(Clone, Debug)]
struct Entry {
    text: String,
    first_context: Option<String>,
    count: usize,
}

impl Warnings {
    pub fn add(&mut self, text: impl Into<String>) {
        self.merge_entry(Entry { text: text.into(), first_context: None, count: 1 });
    }

    /// The same text in many contexts makes one warning, which names the first.
    pub fn add_at(&mut self, text: impl Into<String>, context: &str) {
        self.merge_entry(Entry { text: text.into(), first_context: Some(context.to_owned()), count: 1 });
    }

    pub fn merge(&mut self, other: Self) {
        other.entries.into_iter().for_each(|entry| self.merge_entry(entry));
    }

    /// Those that concern a mesh's own data. They are the ones that name a mesh as their context.
    pub fn about_geometry(self) -> Self {
        let mut kept = Self::default();
        let in_a_mesh =
            |entry: &Entry| entry.first_context.as_ref().is_some_and(|context| context.starts_with("mesh "));
        for entry in self.entries.into_iter().filter(in_a_mesh) {
            kept.merge_entry(Entry { text: format!("in generated levels, {}", entry.text), ..entry });
        }
        kept
    }

    fn merge_entry(&mut self, entry: Entry) {
        match self.by_text.get(&entry.text) {
            Some(&index) => self.entries[index].count += entry.count,
            None => {
                self.by_text.insert(entry.text.clone(), self.entries.len());
                self.entries.push(entry);
            }
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let line = |Entry { text, first_context, count }: &Entry| match (first_context, count) {
            (None, _) => text.clone(),
            (Some(context), 1) => format!("{text} ({context})"),
            (Some(context), _) => format!("{text} ({context}, and {} more)", count - 1),
        };
        self.entries.iter().map(line).collect()
    }
}
