//! A `scalingModifiers` formula: the numeric part of the Expr language, which KEDA embeds.
//!
//! The `expr-lang` crate (2.1) is not used because it binds `??` less tightly than KEDA's Expr does,
//! and so reads `a * b ?? 3 - 2` as another number.

mod parse;

pub(super) use parse::AnyValue;

#[derive(Debug)]
pub(crate) struct Formula {
    pub(crate) written: String,
    /// At most this many operations give its value.
    pub(crate) steps: usize,
    root: Term,
}

#[derive(Debug)]
enum Term {
    Constant(Value),
    /// By its place among the triggers.
    Trigger(usize),
    /// `#`, in a predicate.
    Item,
    Not(Box<Term>),
    Unary(fn(f64) -> f64, Box<Term>),
    Binary(Operator, Box<[Term; 2]>),
    /// `a < b <= c` holds if each pair does.
    Ordered(Box<Term>, Vec<(Relation, Term)>),
    /// A condition and its two branches.
    Choice(Box<[Term; 3]>),
    /// Of one term or more.
    Fold(fn(f64, f64) -> f64, Vec<Term>),
    /// How many of the items meet the predicate.
    Count(Vec<Term>, Box<Term>),
}

type Relation = fn(&f64, &f64) -> bool;

#[derive(Clone, Copy, Debug)]
enum Operator {
    Arithmetic(fn(f64, f64) -> f64),
    Equal,
    Unequal,
    And,
    Or,
    /// `??`.
    Otherwise,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value {
    Number(f64),
    Truth(bool),
    Nil,
}

impl Value {
    /// As the HPA takes it. On x86, what is not finite becomes a negative number, which asks for as little as 0 does.
    pub(crate) fn as_metric(self) -> Option<f64> {
        self.number().map(|number| if (0.0..9e15).contains(&number) { number } else { 0.0 })
    }

    fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    fn truth(self) -> Option<bool> {
        if let Self::Truth(truth) = self { Some(truth) } else { None }
    }
}

impl Formula {
    /// `trigger` gives a trigger's value by its place, or `None` for nil. The result is `None` where
    /// Expr fails: on arithmetic with nil, or on a number and a truth value in each other's place.
    pub(crate) fn value(&self, trigger: &dyn Fn(usize) -> Option<f64>) -> Option<Value> {
        // KEDA converts the result with `float()`, and lets nil pass only in a formula with `??`.
        self.root.value(trigger, Value::Nil).filter(|value| match value {
            Value::Number(_) => true,
            Value::Truth(_) => false,
            Value::Nil => self.written.contains("??"),
        })
    }

    pub(crate) fn metric(&self, trigger: &dyn Fn(usize) -> Option<f64>) -> Option<f64> {
        self.value(trigger)?.as_metric()
    }
}

impl Term {
    fn value(&self, trigger: &dyn Fn(usize) -> Option<f64>, item: Value) -> Option<Value> {
        let value = |term: &Term| term.value(trigger, item);
        let number = |term: &Term| value(term)?.number();
        let truth = |term: &Term| value(term)?.truth();
        Some(match self {
            Self::Constant(constant) => *constant,
            Self::Trigger(place) => trigger(*place).map_or(Value::Nil, Value::Number),
            Self::Item => item,
            Self::Not(term) => Value::Truth(!truth(term)?),
            Self::Unary(function, term) => Value::Number(function(number(term)?)),
            Self::Binary(operator, sides) => match (operator, &**sides) {
                (Operator::Arithmetic(function), [a, b]) => Value::Number(function(number(a)?, number(b)?)),
                (Operator::Equal, [a, b]) => Value::Truth(value(a)? == value(b)?),
                (Operator::Unequal, [a, b]) => Value::Truth(value(a)? != value(b)?),
                (Operator::And, [a, b]) => Value::Truth(truth(a)? && truth(b)?),
                (Operator::Or, [a, b]) => Value::Truth(truth(a)? || truth(b)?),
                (Operator::Otherwise, [a, b]) => match value(a)? {
                    Value::Nil => value(b)?,
                    present => present,
                },
            },
            Self::Ordered(first, rest) => {
                let mut left = number(first)?;
                for (holds, term) in rest {
                    let right = number(term)?;
                    if !holds(&left, &right) {
                        return Some(Value::Truth(false));
                    }
                    left = right;
                }
                Value::Truth(true)
            }
            Self::Choice(parts) => value(&parts[if truth(&parts[0])? { 1 } else { 2 }])?,
            Self::Fold(function, terms) => {
                let (first, rest) = terms.split_first()?;
                Value::Number(rest.iter().try_fold(number(first)?, |all, term| Some(function(all, number(term)?)))?)
            }
            Self::Count(items, predicate) => Value::Number(items.iter().try_fold(0.0, |count, item| {
                Some(count + f64::from(predicate.value(trigger, value(item)?)?.truth()?))
            })?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn parsed(written: &str) -> Result<Formula, AnyValue> {
        Formula::parse(written, &[("a", 0), ("b", 1), ("down", 2)])
    }

    /// With `a` at 6, `b` at 4, and `down` nil.
    fn value(written: &str) -> Option<Value> {
        parsed(written).unwrap().value(&|place| [Some(6.0), Some(4.0), None][place])
    }

    #[test]
    fn operators_bind_as_in_expr() {
        for (written, expected) in [
            ("(a + b)/2", 5.0),
            ("a - b - 1", 1.0),
            ("a + b * 2", 14.0),
            ("3 / 2", 1.5),
            ("-b ** 2", -16.0),
            ("2 ^ 3 ^ 2", 512.0),
            ("int(a) % 4", 2.0),
            ("1_000 + .5 + 2e1", 1020.5),
            ("a > 5 ? a + b : 1", 10.0),
            ("a < 2 ? 1 : b < 2 ? 2 : 3", 3.0),
            ("3 < b < a ? 1 : 0", 1.0),
            ("5 < b < a ? 1 : 0", 0.0),
            ("a > 9 && b > 9 || b == 4 ? 1 : 0", 1.0),
            ("not (a > 9) and b != 4 ? 1 : 0", 0.0),
            ("down ?? b ?? 8", 4.0),
            ("a + down ?? 1", 7.0),
            ("down == nil ? 2 : down", 2.0),
        ] {
            assert_eq!(value(written), Some(Value::Number(expected)), "{written}");
        }
    }

    #[test]
    fn functions_take_numbers_and_lists() {
        for (written, expected) in [
            ("max(a, b, 5)", 6.0),
            ("min([a, b], 5)", 4.0),
            ("ceil(a / b) + floor(a / b) + round(-2.5) + abs(-a) + int(-1.9)", 5.0),
            ("sum([a, b]) + mean([a, b, 2])", 14.0),
            ("count([a, b, 1], {# > 1}) > 1 ? 5 : 0", 5.0),
            ("any([a, b], # > 5) && !all([a, b], # > 5) && none([a, b], # > 6) ? 1 : 0", 1.0),
        ] {
            assert_eq!(value(written), Some(Value::Number(expected)), "{written}");
        }
    }

    #[test]
    fn a_mismatch_of_types_fails_and_only_coalescing_may_give_nil() {
        for written in ["a + down", "a > b", "a ? 1 : 0", "(a > b) + 1", "down"] {
            assert_eq!(value(written), None, "{written}");
        }
        assert_eq!(value("down ?? down"), Some(Value::Nil));
    }

    #[test]
    fn what_expr_refuses_is_told_from_what_is_only_beyond_us() {
        for written in ["a + c", "a +", "(a", "a ?? 1 + b", "a b", "a % 2", "#"] {
            assert!(matches!(parsed(written), Err(AnyValue::Invalid(_))), "{written}");
        }
        let long = vec!["a"; 500].join("+");
        let deep = format!("{}a{}", "(".repeat(100), ")".repeat(100));
        for written in ["now().Hour()", "let x = a; x", "a in [1, 2] ? 1 : 0", "$env['a']", &long, &deep] {
            assert!(matches!(parsed(written), Err(AnyValue::Unsupported(_))), "{written}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn no_text_causes_a_panic(written in r"(a|down|max|count|mean|[-+*/%^<>=!?:#,.(){}\[\]0-9e_ é]){0,24}") {
            if let Ok(formula) = parsed(&written) {
                prop_assert!(!matches!(formula.value(&|_| Some(1.0)), Some(Value::Truth(_))));
            }
        }
    }
}
