//! The arguments of a call, which a plan evaluates only as it asks for them.
//!
//! Evaluating one runs the user's code, which may jump. So a plan reads its arguments before it
//! makes anything that needs dropping.

use std::cell::Cell;
use std::ffi::CStr;

use extendr_api::Robj;

use crate::class::has_class;
use crate::object::{current_handle, matrix_shape};
use crate::rapi::{self, R_NilValue, Rboolean, SEXP, SEXPTYPE, TYPEOF};
use crate::reply::RState;
use crate::sexp::{dim, inherits, is_object, is_s4, length, raw, robj, symbol, type_of, word};
use crate::values::numbers;

/// Why R's own code gets a call.
#[derive(Clone, Copy, PartialEq)]
pub enum Declined {
    /// The call is for another kind of object, or is wrong.
    NotOurs,
    /// The same for a primitive, whose error would not show the user's call.
    Doubtful,
    /// The package has no GPU code for this.
    Lacking(&'static str),
}

/// A call with no longer operand is left to R for its size, whatever else stands in the way.
pub const TINY_CELLS: usize = 4096;

/// A function of a vector is left to R for fewer values, whatever the option `ggmlvk.device` says.
pub const LEAST_VALUES: usize = 256;

pub const THESE_ARGUMENTS: Declined = Declined::Lacking("these arguments");

pub type Planned<T> = Result<T, Declined>;

/// A plain or resident operand.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub value: SEXP,
    pub shape: [usize; 2],
}

const MOST_ARGUMENTS: usize = 10;

/// A symbol that has been asked for, and its value if it was given.
type Argument = (SEXP, Option<SEXP>);

pub struct Args {
    frame: SEXP,
    /// Its variables come before the frame's.
    job: Option<SEXP>,
    /// Whether large results stay on the devices.
    pub keeps: bool,
    read: [Cell<Option<Argument>>; MOST_ARGUMENTS],
}

/// The variable `name` of the environment `env` itself.
pub fn variable(env: SEXP, name: SEXP) -> Option<SEXP> {
    // SAFETY: this is R's thread, and the environment keeps the value alive.
    unsafe {
        (rapi::R_existsVarInFrame(env, name) == Rboolean::TRUE).then(|| rapi::Rf_eval(name, env))
    }
}

/// A call of base R's primitive `name` with at most one argument. It is made once, and kept in `slot`.
fn primitive_call(
    slot: &RState<Option<SEXP>>,
    name: &'static CStr,
    argument: Option<SEXP>,
) -> SEXP {
    // SAFETY: this is R's thread, and the call is preserved.
    slot.with(|call| *call).unwrap_or_else(|| unsafe {
        let function = rapi::Rf_eval(symbol(name), rapi::R_BaseEnv);
        let call =
            argument.map_or_else(|| rapi::Rf_lang1(function), |x| rapi::Rf_lang2(function, x));
        rapi::R_PreserveObject(call);
        slot.with(|slot| *slot.insert(call))
    })
}

/// Whether the function that runs in `frame` was given the argument `name`.
pub fn is_given(frame: SEXP, name: SEXP) -> bool {
    static QUESTION: RState<Option<SEXP>> = RState::new(None);
    let question = primitive_call(&QUESTION, c"missing", Some(name));
    // SAFETY: this is R's thread. `missing()` runs no code that could change the call, and gives
    // one logical.
    unsafe {
        rapi::SETCAR(rapi::CDR(question), name);
        rapi::R_existsVarInFrame(frame, name) == Rboolean::TRUE
            && rapi::LOGICAL_ELT(rapi::Rf_eval(question, frame), 0) == 0
    }
}

fn is_null(x: SEXP) -> bool {
    // SAFETY: R's `NULL` is always alive.
    x == unsafe { R_NilValue }
}

/// The shape of a matrix of numbers that is plain, or is resident in the form that devices take.
pub fn usual_shape(x: SEXP) -> Planned<[usize; 2]> {
    let is_usual = !is_object(x) || has_class(x) && current_handle(x).is_some();
    // SAFETY: `x` is alive.
    let is_complex = unsafe { TYPEOF(x) } == SEXPTYPE::CPLXSXP;
    match matrix_shape(x) {
        Some(shape) if is_usual => Ok(shape),
        None if is_complex => Err(Declined::Lacking("complex numbers")),
        _ => Err(Declined::NotOurs),
    }
}

/// The length of a plain vector of numbers.
pub fn vector_length(x: SEXP) -> Option<usize> {
    (type_of(x).is_some() && !is_object(x) && dim(x).is_none()).then(|| length(x))
}

/// The shape of a data frame of such vectors, which R turns into a matrix before the work starts.
fn frame_shape(x: SEXP) -> Option<[usize; 2]> {
    // SAFETY: `x` is alive, and is indexed only if it is a list.
    unsafe {
        (inherits(x, c"data.frame") && TYPEOF(x) == SEXPTYPE::VECSXP).then_some(())?;
        let mut heights = (0..length(x) as isize).map(|n| vector_length(rapi::VECTOR_ELT(x, n)));
        let rows = heights.next()??;
        let is_even = heights.all(|other| other == Some(rows));
        is_even.then_some([rows, length(x)])
    }
}

impl Matrix {
    /// `value`, if it has cells and is a matrix or else has the `other` shape.
    pub fn new(value: SEXP, other: impl FnOnce(SEXP) -> Option<[usize; 2]>) -> Planned<Self> {
        let shape = usual_shape(value).or_else(|declined| other(value).ok_or(declined))?;
        require(!shape.contains(&0), Declined::NotOurs)?;
        Ok(Self { value, shape })
    }
}

pub fn require(condition: bool, otherwise: Declined) -> Planned<()> {
    condition.then_some(()).ok_or(otherwise)
}

impl Args {
    pub fn new(frame: SEXP, job: Option<SEXP>, keeps: bool) -> Self {
        Self {
            frame,
            job,
            keeps,
            read: Default::default(),
        }
    }

    pub fn frame(&self) -> SEXP {
        self.frame
    }

    /// The value of `code` in the call's frame, which is not protected.
    pub fn evaluate(&self, code: SEXP) -> SEXP {
        // SAFETY: this is R's thread, and the caller keeps the code alive.
        unsafe { rapi::Rf_eval(code, self.frame) }
    }

    /// The list of what the call's dots hold, which is not protected.
    pub fn dots(&self) -> SEXP {
        static LISTING: RState<Option<SEXP>> = RState::new(None);
        self.evaluate(primitive_call(&LISTING, c"list", Some(symbol(c"..."))))
    }

    /// The argument with this symbol, unless it is missing.
    pub fn by_symbol(&self, name: SEXP) -> Option<SEXP> {
        let is_for_it = |slot: &&Cell<Option<(SEXP, _)>>| slot.get().is_none_or(|at| at.0 == name);
        let slot = self.read.iter().find(is_for_it)?;
        let (_, value) = slot.get().unwrap_or_else(|| {
            let in_job = self.job.and_then(|job| variable(job, name));
            // SAFETY: this is R's thread, and the frame keeps the value alive.
            let force = || unsafe { rapi::Rf_eval(name, self.frame) };
            let value = in_job.or_else(|| is_given(self.frame, name).then(force));
            (name, value)
        });
        slot.set(Some((name, value)));
        value
    }

    /// The symbols and the values of the given arguments that have been read.
    fn given(&self) -> impl Iterator<Item = (SEXP, SEXP)> + '_ {
        let read = self.read.iter().filter_map(Cell::get);
        read.filter_map(|(name, value)| Some((name, value?)))
    }

    /// Whether the call has just the arguments that have been read: no other, and none that is empty
    /// or that the caller passes on as missing.
    pub fn are_all_read(&self) -> bool {
        static COUNTING: RState<Option<SEXP>> = RState::new(None);
        let count = self.evaluate(primitive_call(&COUNTING, c"nargs", None));
        numbers(count).and_then(|mut count| count.next()) == Some(self.given().count() as f64)
    }

    pub fn copy_to(&self, job: SEXP) {
        // SAFETY: this is R's thread, and the frame or the job keeps each value alive.
        self.given()
            .for_each(|(name, value)| unsafe { rapi::Rf_defineVar(name, value, job) });
    }

    /// Gives the job a warning, which R raises once the job has its value.
    pub fn leave_warning(&self, text: &str) -> Planned<()> {
        let (job, text) = (self.job.ok_or(Declined::NotOurs)?, Robj::from(text));
        // SAFETY: this is R's thread, and both objects are protected.
        unsafe { rapi::Rf_defineVar(symbol(c"warning"), raw(&text), job) };
        Ok(())
    }

    pub fn as_list(&self) -> Robj {
        let count = self.given().count() as isize;
        // SAFETY: this is R's thread, and both vectors are protected and have room.
        unsafe {
            let [list, names] = [SEXPTYPE::VECSXP, SEXPTYPE::STRSXP]
                .map(|kind| robj(rapi::Rf_allocVector(kind, count)));
            for ((name, value), n) in self.given().zip(0..) {
                rapi::SET_VECTOR_ELT(raw(&list), n, value);
                rapi::SET_STRING_ELT(raw(&names), n, rapi::PRINTNAME(name));
            }
            rapi::Rf_setAttrib(raw(&list), rapi::R_NamesSymbol, raw(&names));
            list
        }
    }

    /// Whether the argument was given, which this does not evaluate.
    pub fn has(&self, name: &'static CStr) -> bool {
        self.setting(name).is_some() || is_given(self.frame, symbol(name))
    }

    pub fn get(&self, name: &'static CStr) -> Option<SEXP> {
        self.by_symbol(symbol(name))
    }

    /// As [`Args::get`], where `NULL` counts as missing.
    pub fn present(&self, name: &'static CStr) -> Option<SEXP> {
        self.get(name).filter(|&value| !is_null(value))
    }

    /// What the package's own R code has added to the job.
    pub fn setting(&self, name: &'static CStr) -> Option<SEXP> {
        variable(self.job?, symbol(name)).filter(|&value| !is_null(value))
    }

    pub fn required(&self, name: &'static CStr) -> Planned<SEXP> {
        self.get(name).ok_or(Declined::NotOurs)
    }

    pub fn matrix(&self, name: &'static CStr) -> Planned<Matrix> {
        Matrix::new(self.required(name)?, |_| None)
    }

    pub fn square(&self, name: &'static CStr) -> Planned<Matrix> {
        let x = self.matrix(name)?;
        require(x.shape[0] == x.shape[1], Declined::NotOurs).map(|()| x)
    }

    /// A matrix, or a vector as one column.
    pub fn columns(&self, name: &'static CStr) -> Planned<Matrix> {
        Matrix::new(self.required(name)?, |x| Some([vector_length(x)?, 1]))
    }

    /// A matrix or a data frame.
    pub fn table(&self, name: &'static CStr) -> Planned<Matrix> {
        Matrix::new(self.required(name)?, frame_shape)
    }

    /// As [`Args::table`], or a matrix of doubles to which another package has given an S4 class.
    pub fn classed_table(&self, name: &'static CStr) -> Planned<Matrix> {
        let is_classed = |x| is_s4(x) && !has_class(x);
        let other = |x| frame_shape(x).or_else(|| matrix_shape(x).filter(|_| is_classed(x)));
        Matrix::new(self.required(name)?, other)
    }

    /// One number that is not missing.
    pub fn number(&self, name: &'static CStr, default: f64) -> Planned<f64> {
        let read = |value| {
            let is_one = vector_length(value) == Some(1);
            numbers(value).filter(|_| is_one)?.next()
        };
        let number = self.get(name).map_or(Some(default), read);
        number.filter(|x| !x.is_nan()).ok_or(THESE_ARGUMENTS)
    }

    pub fn flag(&self, name: &'static CStr, default: bool) -> Planned<bool> {
        let read = |value| crate::values::flag(value).ok_or(THESE_ARGUMENTS);
        self.get(name).map_or(Ok(default), read)
    }

    /// A number of leading rows, from 1 to `most`.
    pub fn count(&self, name: &'static CStr, default: usize, most: usize) -> Planned<usize> {
        let count = self.number(name, default as f64)? as usize;
        require((1..=most).contains(&count), Declined::NotOurs).map(|()| count)
    }

    /// The one of the `choices` that the argument abbreviates, as `pmatch()` finds it, or the first.
    pub fn choice<T: Copy>(&self, name: &'static CStr, choices: &[(&str, T)]) -> Planned<T> {
        let Some(given) = self.get(name) else {
            return Ok(choices[0].1);
        };
        let given = word(given).ok_or(THESE_ARGUMENTS)?;
        let mut fitting = choices.iter().filter(|c| c.0.as_bytes().starts_with(given));
        let exact = choices.iter().find(|c| c.0.as_bytes() == given);
        match (exact, fitting.next(), fitting.next()) {
            (Some(only), ..) | (_, Some(only), None) => Ok(only.1),
            _ => Err(Declined::NotOurs),
        }
    }
}
