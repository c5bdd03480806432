//! What `kubectl` printed, copied from a terminal in place of a manifest.
//!
//! A table leaves out most of an object, and a description of a custom resource loses the bounds of its list items.
//! So only an HPA's description and YAML or JSON after a prompt are read. The rest is named and refused.

mod hpa_description;

use crate::base::{Error, Result, text};
use crate::document::{Source, parse};

/// The objects in a text that is no manifest as it stands; `None` if `kubectl` did not print it.
pub(super) fn read(source: &Source) -> Result<Option<Source>> {
    // It often comes by way of a chat.
    let text = anstream::adapter::strip_str(&source.text).to_string().replace('\u{a0}', " ");
    let pasted = Source { text, origin: source.origin.clone() };
    if let Some(hpas) = hpa_description::read(&pasted)? {
        return Ok(Some(hpas));
    }
    if let Some(error) = refuse_description(&pasted).or_else(|| refuse_table(&pasted)) {
        return Err(error);
    }
    let is_around_output = |line: &str| is_command(line) || line.starts_with("```");
    if !pasted.text.lines().any(is_around_output) {
        return Ok(None);
    }
    let lines: Vec<_> = pasted.text.lines().map(|line| if is_around_output(line) { "---" } else { line }).collect();
    let output = Source { text: lines.join("\n"), origin: pasted.origin };
    parse(&output).map(|_| Some(output))
}

/// A line such as `me@host:~$ kubectl -n shop get hpa web -o yaml`.
fn is_command(line: &str) -> bool {
    let has_word = |words: &[&str]| line.split(' ').any(|word| words.contains(&word));
    let may_be_yaml = line.starts_with([' ', '-']) || line.contains(": ");
    !may_be_yaml && has_word(&["kubectl", "k", "oc"]) && has_word(&["get"])
}

/// A line without its indentation, and without the mark of a quotation.
fn unquoted(line: &str) -> &str {
    line.trim_start_matches(['>', ' ', '\t']).trim_end()
}

fn ask_for_yaml(resource: &str, name: Option<&str>, namespace: Option<&str>) -> String {
    let word = |written: &str| text::shell_word(&text::printable(written));
    let namespace = namespace.map(|namespace| format!(" -n {}", word(namespace))).unwrap_or_default();
    let name = name.map_or("NAME".to_owned(), word);
    format!("give the object itself: kubectl get {} {name}{namespace} -o yaml", word(resource))
}

fn refuse_description(pasted: &Source) -> Option<Error> {
    let find = |label: &str| {
        pasted
            .text
            .lines()
            .zip(1..)
            .find_map(|(line, number)| Some((unquoted(line).strip_prefix(label)?.trim(), number)))
    };
    let labels = ["Name:", "Namespace:", "Labels:", "Annotations:", "API Version:", "Scale Target Ref:", "Triggers:"];
    let found: Vec<_> = labels.into_iter().filter_map(find).collect();
    let first_line = found.iter().map(|(_, number)| *number).min().filter(|_| found.len() >= 2)?;
    let value = |label: &str| find(label).map(|(value, _)| value).filter(|value| !value.is_empty());
    let resource = match value("Kind:") {
        _ if find("Triggers:").is_some() && find("Scale Target Ref:").is_some() => "scaledobject".to_owned(),
        Some(kind) => kind.to_lowercase(),
        None if find("StrategyType:").is_some() => "deployment".to_owned(),
        None => "KIND".to_owned(),
    };
    let error = pasted
        .origin
        .at_line(first_line)
        .error("this is what `kubectl describe` prints, which is read only for an HPA");
    Some(error.fix(ask_for_yaml(&resource, value("Name:"), value("Namespace:"))))
}

fn refuse_table(pasted: &Source) -> Option<Error> {
    let mut rows = pasted.text.lines().map(|line| unquoted(line).split_whitespace().collect::<Vec<_>>()).zip(1..);
    let is_heading =
        |row: &[&str]| row.len() > 2 && row.contains(&"NAME") && row.iter().all(|it| *it == it.to_uppercase());
    // `web  Deployment/web  3%/60%  1  8  2  12d`, with or without a namespace in front.
    let is_of_an_hpa = |row: &[&str]| {
        let is_reference = |cell: &&str| cell.starts_with(char::is_uppercase) && cell.contains('/');
        row.len() > 6
            && row[1..3].iter().any(is_reference)
            && row[row.len() - 4..row.len() - 1].iter().all(|cell| cell.parse::<u32>().is_ok())
    };
    let (first, number) = rows.find(|(row, _)| is_heading(row) || is_of_an_hpa(row))?;
    let resource = match first.contains(&"SCALETARGETNAME") {
        true => "scaledobject",
        false if first.contains(&"MAXPODS") || is_of_an_hpa(&first) => "hpa",
        false if first.contains(&"UP-TO-DATE") => "deployment",
        false => "KIND",
    };
    let row = rows.next().map(|(row, _)| row).unwrap_or_default();
    let cell = |heading: &str| row.get(first.iter().position(|it| *it == heading)?)?.rsplit('/').next();
    let message = "this is a table from `kubectl get`, which leaves out most of what decides scaling";
    Some(pasted.origin.at_line(number).error(message).fix(ask_for_yaml(resource, cell("NAME"), cell("NAMESPACE"))))
}
