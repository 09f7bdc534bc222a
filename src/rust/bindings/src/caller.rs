//! What `new_caller()` in R says of the function that offers a call. Each field is read only when
//! it is needed, since a small call has no time for all.

use crate::args::{is_given, variable, Args};
use crate::class::has_class;
use crate::rapi::{self, SEXP, SEXPTYPE, TYPEOF, VECTOR_ELT};
use crate::sexp::{is_object, nil, symbol, word};
use crate::values::{elements, flag};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// A mask in the script's view.
    Plain,
    /// The same, whose large results stay on the devices.
    Resident,
    /// A mask in a twin.
    Inner,
    Method,
}

#[derive(Clone, Copy)]
pub struct Caller {
    pub list: SEXP,
    pub mode: Mode,
}

/// The list's first elements.
enum Field {
    Name,
    Mode,
    /// Symbols, or a call that lists the dots.
    Operands,
    /// The symbols of the arguments that no plan reads.
    Others,
    Dispatches,
    HidesGeneric,
    Hooks,
}

fn field(list: SEXP, field: Field) -> SEXP {
    // SAFETY: R passes such a list, which outlives the call.
    unsafe { VECTOR_ELT(list, field as isize) }
}

impl Caller {
    pub fn new(list: SEXP) -> Self {
        let mode = match word(field(list, Field::Mode)) {
            Some(b"plain") => Mode::Plain,
            Some(b"resident") => Mode::Resident,
            Some(b"inner") => Mode::Inner,
            _ => Mode::Method,
        };
        Self { list, mode }
    }

    /// The operation's name, as one of R's shared strings.
    pub fn name(self) -> SEXP {
        // SAFETY: the field is one string.
        unsafe { rapi::STRING_ELT(field(self.list, Field::Name), 0) }
    }

    pub fn is_mask(self) -> bool {
        self.mode != Mode::Method
    }

    /// Whether it hides a generic of this package's, which must get any S4 operand.
    pub fn hides_generic(self) -> bool {
        flag(field(self.list, Field::HidesGeneric)) == Some(true)
    }

    /// Whether the call in `frame` has an argument that no plan reads.
    pub fn has_others(self, frame: SEXP) -> bool {
        elements(field(self.list, Field::Others)).any(|name| is_given(frame, name))
    }

    /// Whether it is a mask whose operation has no step in R.
    pub fn needs_no_job(self) -> bool {
        field(self.list, Field::Hooks) != nil()
    }

    /// For such a mask, whether R knows that no layer is there to see the call.
    pub fn is_unwatched(self) -> bool {
        let bare = || {
            let state = variable(field(self.list, Field::Hooks), symbol(c".state"))?;
            flag(variable(state, symbol(c"bare"))?)
        };
        self.needs_no_job() && bare() == Some(true)
    }

    /// The operands that were given, which this evaluates.
    pub fn operands(self, args: &Args) -> impl Iterator<Item = SEXP> + Clone + '_ {
        elements(field(self.list, Field::Operands)).filter_map(|name| args.by_symbol(name))
    }

    /// Whether any operand `is` so, of those that R's own code is sure to evaluate.
    pub fn has(self, args: &Args, is: fn(SEXP) -> bool) -> bool {
        let operands = field(self.list, Field::Operands);
        // SAFETY: the list keeps its operands alive.
        if unsafe { TYPEOF(operands) } == SEXPTYPE::LANGSXP {
            return elements(args.evaluate(operands)).any(is);
        }
        // Another class of first operand has its own method, which may not evaluate the rest.
        let dispatches = || flag(field(self.list, Field::Dispatches)) == Some(true);
        let is_foreign = |x| is_object(x) && dispatches() && !has_class(x);
        let mut found = false;
        for (n, x) in self.operands(args).enumerate() {
            found |= is(x);
            if n == 0 && is_foreign(x) {
                break;
            }
        }
        found
    }
}
