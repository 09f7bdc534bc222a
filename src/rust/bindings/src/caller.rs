//! What `new_caller()` in R says of the function that offers a call. Each field is read only when
//! it is needed, since a small call has no time for all.

use crate::args::{is_given, variable, Args, LEAST_VALUES};
use crate::class::has_class;
use crate::rapi::{self, SEXP, SEXPTYPE, TYPEOF, VECTOR_ELT};
use crate::sexp::{attribute, is_object, is_s4, length, nil, symbol, type_of, word};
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
    /// For an adapter, the most cells of an operand that is short.
    Short,
    Watch,
    /// Its place among the kinds in `declare_op()`, from 1.
    Glance,
}

fn field(list: SEXP, field: Field) -> SEXP {
    // SAFETY: R passes such a list, which outlives the call.
    unsafe { VECTOR_ELT(list, field as isize) }
}

/// What is left of the `room` for cells after those of `x`, if it is known that they fit. A list's
/// own length counts too, which bounds the depth.
fn room_after(x: SEXP, room: usize) -> Option<usize> {
    // SAFETY: `x` is alive.
    match unsafe { TYPEOF(x) } {
        SEXPTYPE::VECSXP => {
            elements(x).try_fold(room.checked_sub(length(x))?, |room, x| room_after(x, room))
        }
        // The classes of the package Matrix have their cells in this slot.
        _ if is_s4(x) && type_of(x).is_none() => room.checked_sub(length(attribute(x, c"x")?)),
        _ => room.checked_sub(length(x)),
    }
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

    /// Whether it is a mask with a plain binding, whose original has since been replaced.
    pub fn is_replaced(self) -> bool {
        #[allow(improper_ctypes)]
        extern "C" {
            fn ggmlvk_is_replaced(known: SEXP) -> std::ffi::c_int;
        }
        let watch = field(self.list, Field::Watch);
        // SAFETY: this is R's thread, and a watch has this variable, which is `NULL` or such a list.
        watch != nil()
            && unsafe {
                let known = rapi::Rf_eval(symbol(c"known"), watch);
                known != nil() && ggmlvk_is_replaced(known) != 0
            }
    }

    /// Whether the first operand `x` alone shows that R's own code gets the call.
    pub fn is_slight(self, x: SEXP) -> bool {
        // SAFETY: a mask that asks has one integer there.
        let kind = unsafe { rapi::INTEGER_ELT(field(self.list, Field::Glance), 0) };
        !is_object(x) && (kind == 1 || length(x) < LEAST_VALUES)
    }

    /// For an adapter, whether all the operands are short.
    pub fn has_short_operands(self, args: &Args) -> bool {
        // SAFETY: the list keeps the number alive.
        let most = unsafe { rapi::Rf_asReal(field(self.list, Field::Short)) } as usize;
        self.operands(args).all(|x| room_after(x, most).is_some())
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
