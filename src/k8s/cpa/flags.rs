//! The command line of a container.

use crate::document::Node;

/// Each `--name=value` or `--name value`, with the line of the argument that holds the value.
pub(super) struct Flags(Vec<(String, Node)>);

impl Flags {
    pub(super) fn of(container: &Node) -> Self {
        let arguments = container.items_at("command").iter().chain(container.items_at("args"));
        let mut words = Vec::new();
        let mut is_script = false;
        for (argument, node) in arguments.filter_map(|node| Some((node.text()?, node))) {
            let parts = if is_script { shell_words(argument) } else { vec![argument.to_owned()] };
            words.extend(parts.into_iter().map(|word| (expand(word, container), &node.origin)));
            is_script = matches!(argument, "-c" | "-ec");
        }
        let flags = words.iter().enumerate().filter_map(|(index, (word, origin))| {
            let flag = word.strip_prefix("--")?;
            let (name, value, origin) = match flag.split_once('=') {
                Some((name, value)) => (name, value, origin),
                None => words.get(index + 1).map(|(value, origin)| (flag, value.as_str(), origin))?,
            };
            Some((name.replace('_', "-"), Node::string(value, origin)))
        });
        Self(flags.collect())
    }

    /// The last one given wins.
    pub(super) fn get(&self, name: &str) -> Option<&Node> {
        self.0.iter().rfind(|(flag, _)| flag == name).map(|(_, value)| value)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.text()
    }
}

/// Fills in `$(NAME)` from the container's literal `env`, as the kubelet does.
fn expand(word: String, container: &Node) -> String {
    let Some((before, rest)) = word.split_once("$(") else { return word };
    let expanded = rest.split_once(')').and_then(|(name, after)| {
        let variable = container.items_at("env").iter().find(|variable| variable.text_at("name") == Some(name))?;
        Some(format!("{before}{}{after}", variable.text_at("value")?))
    });
    expanded.unwrap_or(word)
}

/// Splits a script at white space outside quotes.
fn shell_words(script: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = script.chars();
    while let Some(c) = characters.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => word.extend(characters.next().filter(|escaped| *escaped != '\n')),
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if c == open => quote = None,
            (None, _) if c.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}
