//! Reads a formula with the precedence of Expr 1.17 (`parser/operator/operator.go`).

use super::{Formula, Operator, Relation, Term, Value};
use crate::base::{Error, text};

const MOST_TOKENS: usize = 500;
const MOST_DEPTH: usize = 50;
const COMPARISON: u16 = 20;
/// Those of two characters first.
const SYMBOLS: [&str; 27] = [
    "**", "??", "&&", "||", "==", "!=", "<=", ">=", "+", "-", "*", "/", "%", "^", "<", ">", "!", "?", ":", ",", "#",
    "(", ")", "[", "]", "{", "}",
];
const OTHER_KEYWORDS: [&str; 8] = ["let", "if", "else", "in", "matches", "contains", "startsWith", "endsWith"];

/// Why there is no formula.
#[derive(Debug)]
pub(in crate::k8s::keda) enum AnyValue {
    /// KEDA refuses it too.
    Invalid(Error),
    /// It may be valid Expr; this is what it has that we lack.
    Unsupported(String),
}

type Parsed<T = Term> = Result<T, AnyValue>;

impl Formula {
    /// `names` are those of the triggers, with their places.
    pub(in crate::k8s::keda) fn parse(written: &str, names: &[(&str, usize)]) -> Parsed<Self> {
        let tokens = tokens(written)?;
        let mut parser = Parser { rest: &tokens, names, depth: 0, in_predicate: false, steps: tokens.len() };
        let root = parser.expression(0)?;
        parser.expect("")?;
        Ok(Self { written: written.trim().to_owned(), steps: parser.steps, root })
    }
}

fn tokens(written: &str) -> Parsed<Vec<&str>> {
    let (mut tokens, mut rest) = (Vec::new(), written.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            Some(_) if rest.starts_with("//") || rest.starts_with("/*") => return Err(unsupported("a comment")),
            Some(symbol) => symbol.len(),
            None if first.is_ascii_digit() || first == '.' => number_length(rest),
            None => rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len()),
        };
        let (token, after) = rest.split_at(length.max(first.len_utf8()));
        let is_odd_number = (first.is_ascii_digit() || first == '.') && number(token).is_none();
        if length == 0 || is_odd_number || OTHER_KEYWORDS.contains(&token) {
            return Err(unsupported(text::quoted(token)));
        }
        if tokens.len() == MOST_TOKENS {
            return Err(unsupported(format!("more than {MOST_TOKENS} names, numbers and signs")));
        }
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}

fn number_length(rest: &str) -> usize {
    let goes_on = |(place, letter): &(usize, char)| match letter {
        '+' | '-' => rest[..*place].ends_with(['e', 'E']),
        _ => letter.is_ascii_alphanumeric() || ['.', '_'].contains(letter),
    };
    rest.char_indices().take_while(goes_on).count()
}

fn number(token: &str) -> Option<f64> {
    token
        .replace('_', "")
        .parse()
        .ok()
        .filter(|_| token.starts_with(|first: char| !first.is_alphabetic() && first != '_'))
}

fn unsupported(what: impl Into<String>) -> AnyValue {
    AnyValue::Unsupported(what.into())
}

fn invalid<T>(problem: impl Into<String>, remedy: impl Into<String>) -> Parsed<T> {
    Err(AnyValue::Invalid(Error::new(problem).fix(remedy)))
}

fn comparison(token: &str) -> Option<Relation> {
    Some(match token {
        "<" => f64::lt,
        "<=" => f64::le,
        ">" => f64::gt,
        ">=" => f64::ge,
        _ => return None,
    })
}

/// Its precedence, and the least that an operator in its right side must have.
fn operator(token: &str) -> Option<(Operator, u16, u16)> {
    let (operator, precedence) = match token {
        "or" | "||" => (Operator::Or, 10),
        "and" | "&&" => (Operator::And, 15),
        "==" => (Operator::Equal, COMPARISON),
        "!=" => (Operator::Unequal, COMPARISON),
        "+" => (Operator::Arithmetic(|a, b| a + b), 30),
        "-" => (Operator::Arithmetic(|a, b| a - b), 30),
        "*" => (Operator::Arithmetic(|a, b| a * b), 60),
        "/" => (Operator::Arithmetic(|a, b| a / b), 60),
        "%" => (Operator::Arithmetic(|a, b| a % b), 60),
        "**" | "^" => return Some((Operator::Arithmetic(libm::pow), 100, 100)),
        "??" => (Operator::Otherwise, 500),
        _ => return None,
    };
    Some((operator, precedence, precedence + 1))
}

fn binary(operator: Operator, left: Term, right: Term) -> Term {
    Term::Binary(operator, Box::new([left, right]))
}

fn constant(number: usize) -> Term {
    Term::Constant(Value::Number(number as f64))
}

struct Parser<'a> {
    rest: &'a [&'a str],
    names: &'a [(&'a str, usize)],
    depth: usize,
    in_predicate: bool,
    steps: usize,
}

impl<'a> Parser<'a> {
    /// Empty at the end.
    fn peek(&self) -> &'a str {
        self.rest.first().copied().unwrap_or_default()
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = self.rest.get(1..).unwrap_or_default();
        token
    }

    fn take(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        match self.next() {
            found if found == token => Ok(()),
            found if token.is_empty() => misplaced(found, "an operator"),
            found => misplaced(found, &text::quoted(token)),
        }
    }

    /// Takes operators of at least this precedence.
    fn expression(&mut self, least: u16) -> Parsed {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(unsupported(format!("more than {MOST_DEPTH} levels")));
        }
        let (mut left, mut previous) = (self.operand()?, "");
        loop {
            let token = self.peek();
            left = match operator(token).filter(|(_, precedence, _)| *precedence >= least) {
                Some((operator, _, within)) => {
                    self.next();
                    let right = self.expression(within)?;
                    if token == "%" && [&left, &right].iter().any(|side| matches!(side, Term::Trigger(_))) {
                        return invalid("`%` takes whole numbers, and a trigger is none", "wrap it in int()");
                    }
                    binary(operator, left, right)
                }
                None if least <= COMPARISON && comparison(token).is_some() => self.ordered(left)?,
                None => break,
            };
            if previous == "??" && token != "??" {
                return invalid(format!("`{token}` follows `??`"), "put brackets around one of them");
            }
            previous = token;
        }
        if least == 0 && self.take("?") {
            let chosen = self.expression(0)?;
            self.expect(":")?;
            left = Term::Choice(Box::new([left, chosen, self.expression(0)?]));
        }
        self.depth -= 1;
        Ok(left)
    }

    fn ordered(&mut self, first: Term) -> Parsed {
        let mut rest = Vec::new();
        while let Some(holds) = comparison(self.peek()) {
            self.next();
            rest.push((holds, self.expression(COMPARISON + 1)?));
        }
        Ok(Term::Ordered(Box::new(first), rest))
    }

    fn operand(&mut self) -> Parsed {
        Ok(match self.next() {
            "not" | "!" => Term::Not(Box::new(self.expression(50)?)),
            "-" => Term::Unary(|number| -number, Box::new(self.expression(90)?)),
            "+" => Term::Unary(|number| number, Box::new(self.expression(90)?)),
            "(" => self.until(")")?,
            "#" if self.in_predicate => Term::Item,
            "nil" => Term::Constant(Value::Nil),
            word @ ("true" | "false") => Term::Constant(Value::Truth(word == "true")),
            "[" | "{" => return Err(unsupported("a list or a map outside a function")),
            token if token.is_empty() || SYMBOLS.contains(&token) => return misplaced(token, "a trigger or a number"),
            token => match number(token) {
                Some(number) => Term::Constant(Value::Number(number)),
                None if self.take("(") => self.call(token)?,
                None => self.trigger(token)?,
            },
        })
    }

    fn until(&mut self, end: &str) -> Parsed {
        let term = self.expression(0)?;
        self.expect(end).map(|()| term)
    }

    fn trigger(&self, name: &str) -> Parsed {
        let known = self.names.iter().map(|(known, _)| *known);
        if let Some((_, place)) = self.names.iter().find(|(known, _)| *known == name) {
            return Ok(Term::Trigger(*place));
        }
        let remedy = match known.clone().find(|known| known.split('-').next() == Some(name)) {
            Some(hyphenated) => format!("a hyphen reads as minus; rename {} with `_`", text::quoted(hyphenated)),
            None if self.names.is_empty() => "give each trigger a `name`; cpu and memory cannot be used".to_owned(),
            None => text::suggestion(name, known),
        };
        invalid(format!("no trigger that it can use is named {}", text::quoted(name)), remedy)
    }

    /// After the opening bracket.
    fn call(&mut self, name: &str) -> Parsed {
        let function: fn(f64) -> f64 = match name {
            "abs" => f64::abs,
            "ceil" => f64::ceil,
            "floor" => f64::floor,
            "round" => f64::round,
            "int" => f64::trunc,
            "float" => |number| number,
            // Unlike `f64::max`, Expr keeps a NaN that comes first.
            "max" => return Ok(Term::Fold(|a, b| if a < b { b } else { a }, self.numbers(")")?)),
            "min" => return Ok(Term::Fold(|a, b| if a > b { b } else { a }, self.numbers(")")?)),
            "sum" => return self.sum(),
            "mean" => return self.mean(),
            "count" | "any" | "all" | "none" if !self.in_predicate => return self.count(name),
            _ => return Err(unsupported(format!("the function {}", text::quoted(name)))),
        };
        Ok(Term::Unary(function, Box::new(self.until(")")?)))
    }

    /// One or more, with those of any lists among them.
    fn numbers(&mut self, end: &str) -> Parsed<Vec<Term>> {
        let mut terms = Vec::new();
        loop {
            if end == ")" && self.take("[") {
                terms.extend(self.numbers("]")?);
            } else {
                terms.push(self.expression(0)?);
            }
            if !self.take(",") || self.peek() == end {
                return self.expect(end).map(|()| terms);
            }
        }
    }

    fn list(&mut self) -> Parsed<Vec<Term>> {
        if self.take("[") { self.numbers("]") } else { Err(unsupported("a list that is not written out")) }
    }

    fn sum(&mut self) -> Parsed {
        let terms = self.list()?;
        if self.take(")") { Ok(Term::Fold(|a, b| a + b, terms)) } else { Err(unsupported("`sum` with a predicate")) }
    }

    fn mean(&mut self) -> Parsed {
        let terms = self.numbers(")")?;
        let count = constant(terms.len());
        Ok(binary(Operator::Arithmetic(|a, b| a / b), Term::Fold(|a, b| a + b, terms), count))
    }

    fn count(&mut self, name: &str) -> Parsed {
        let items = self.list()?;
        let before = self.rest.len();
        self.in_predicate = true;
        let predicate = match self.take(",") {
            true if self.take("{") => self.until("}")?,
            true => self.expression(0)?,
            false => Term::Item,
        };
        self.in_predicate = false;
        self.expect(")")?;
        self.steps += items.len() * (before - self.rest.len());
        let (length, count) = (items.len(), Term::Count(items, Box::new(predicate)));
        Ok(match name {
            "any" => binary(Operator::Unequal, count, constant(0)),
            "none" => binary(Operator::Equal, count, constant(0)),
            "all" => binary(Operator::Equal, count, constant(length)),
            _ => count,
        })
    }
}

fn misplaced<T>(found: &str, due: &str) -> Parsed<T> {
    let problem = if found.is_empty() { "it ends".to_owned() } else { format!("{} stands", text::quoted(found)) };
    invalid(format!("{problem} where {due} is due"), "write it like (first + second) / 2")
}
