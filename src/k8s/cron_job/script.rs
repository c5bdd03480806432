//! The commands that a container runs, as far as a shell's quotes and variables can be followed without running it.

use crate::document::Node;
use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;

const SHELLS: [&str; 4] = ["sh", "bash", "ash", "dash"];

/// The words of each command. A variable that has no known value stays as it is written.
pub(super) fn commands(container: &Node) -> Vec<Vec<String>> {
    let variable = |it: &Node| Some((it.text_at("name")?.to_owned(), it.text_at("value")?.to_owned()));
    let variables: HashMap<_, _> = container.items_at("env").iter().filter_map(variable).collect();
    // The kubelet fills in `$(NAME)` before any shell sees it.
    let expanded = |word: &Node| {
        let word = word.text().unwrap_or_default().to_owned();
        let known = container.items_at("env").iter().filter_map(variable);
        known.fold(word, |word, (name, value)| word.replace(&format!("$({name})"), &value))
    };
    let mut words: Vec<_> = ["command", "args"].iter().flat_map(|key| container.items_at(key)).map(expanded).collect();
    if container.items_at("command").is_empty() && !words.first().is_some_and(|first| is_shell(first)) {
        // The image's own entry point runs. That of a kubectl image is kubectl.
        let image = container.text_at("image").unwrap_or_default();
        words.insert(0, if image.contains("kubectl") { "kubectl" } else { image }.to_owned());
    }
    let takes_a_script = |flag: &String| flag.starts_with('-') && !flag.starts_with("--") && flag.contains('c');
    match words.iter().position(takes_a_script).and_then(|flag| words.get(flag + 1)) {
        Some(script) if is_shell(&words[0]) => Script { rest: script.chars().peekable(), variables }.commands(),
        _ => vec![words],
    }
}

fn is_shell(program: &str) -> bool {
    SHELLS.contains(&program.rsplit('/').next().unwrap_or(program))
}

struct Script<'a> {
    rest: Peekable<Chars<'a>>,
    variables: HashMap<String, String>,
}

impl Script<'_> {
    fn commands(mut self) -> Vec<Vec<String>> {
        let mut commands = Vec::new();
        while self.rest.peek().is_some() {
            let mut words = self.command();
            words.retain(|word| word != "export" && !word.trim_start_matches(['1', '2']).starts_with('>'));
            let is_assignment =
                |word: &&String| word.split_once('=').is_some_and(|(name, _)| name.chars().all(is_of_a_name));
            let assignments = words.iter().take_while(is_assignment).count();
            for assignment in words.drain(..assignments) {
                let (name, value) = assignment.split_once('=').unwrap_or_default();
                self.variables.insert(name.to_owned(), value.to_owned());
            }
            commands.push(words);
        }
        commands
    }

    fn command(&mut self) -> Vec<String> {
        let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
        while let Some(next) = self.rest.next() {
            match (next, quote) {
                ('\'' | '"', None) => quote = Some(next),
                _ if quote == Some(next) => quote = None,
                (_, Some('\'')) => word.push(next),
                ('\\', _) => word.extend(self.rest.next().filter(|escaped| *escaped != '\n')),
                ('$', _) => word += &self.variable(),
                (_, Some(_)) => word.push(next),
                ('#', _) if word.is_empty() => while self.rest.next_if(|it| *it != '\n').is_some() {},
                ('&', _) if word.ends_with('>') => word.push(next),
                ('\n' | ';' | '&' | '|', _) => break,
                (' ' | '\t' | '\r', _) => words.push(std::mem::take(&mut word)),
                _ => word.push(next),
            }
        }
        words.push(word);
        words.retain(|word| !word.is_empty());
        words
    }

    /// Reads what follows a `$`.
    fn variable(&mut self) -> String {
        let is_braced = self.rest.next_if_eq(&'{').is_some();
        let name: String = std::iter::from_fn(|| self.rest.next_if(|it| is_of_a_name(*it))).collect();
        let is_plain = !is_braced || self.rest.next_if_eq(&'}').is_some();
        self.variables.get(&name).filter(|_| is_plain).cloned().unwrap_or_else(|| format!("${name}"))
    }
}

fn is_of_a_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
