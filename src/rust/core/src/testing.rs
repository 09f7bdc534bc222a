//! What the tests that run on a device share.

use std::sync::Mutex;

use crate::api::{self, Call, Context, HostResult, MatrixMut, MatrixRef, NewResident, Options};
use crate::dense::Dense;
use crate::runtime::Stream;
use crate::threads::lock;
use crate::{env, Precision, Result};

/// One way to call a routine.
pub struct Test<'a> {
    pub context: &'a Context,
    pub options: Options,
    /// Whether operands and results are resident, or on the host.
    resident: bool,
    count: usize,
}

/// Runs `test` with a context of its own and its number of devices, if one of them has `prec`.
fn with_context(prec: Precision, test: impl FnOnce(&Context, usize)) {
    /// Vulkan must be shut down before the process exits, after a failed test too.
    struct Started(Context);
    impl Drop for Started {
        fn drop(&mut self) {
            let _ = self.0.shutdown(true);
        }
    }
    // Tests share the trace, and the cores.
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = lock(&ALONE);
    let started = Started(Context::default());
    let able = started.0.devices(|caps| caps.stores(prec)).unwrap();
    match able.first() {
        Some(true) => test(&started.0, able.len()),
        _ => assert!(
            !env::switch("GGMLVK_TEST_REQUIRE_DEVICES"),
            "no device has {prec:?}"
        ),
    }
}

pub fn options(prec: Precision, devices: &[usize]) -> Options {
    Options {
        prec: Some(prec),
        devices: devices.into(),
        ..Options::default()
    }
}

/// Runs `test` with host matrices. With fewer cards than `devices` name, they are shared.
pub fn on_devices(prec: Precision, devices: &[usize], test: impl FnOnce(&Test<'_>)) {
    with_context(prec, |context, count| {
        let devices: Vec<_> = devices.iter().map(|id| id % count).collect();
        test(&Test {
            context,
            options: options(prec, &devices),
            resident: false,
            count,
        });
    });
}

/// Runs `test` with host matrices in double precision, and with split resident ones in double and
/// in single.
pub fn for_each_setting(test: impl Fn(&Test<'_>)) {
    with_context(Precision::F64, |context, count| {
        for (prec, resident) in [
            (Precision::F64, false),
            (Precision::F64, true),
            (Precision::F32, true),
        ] {
            let devices = [0, 1 % count];
            let options = options(prec, &devices[..1 + usize::from(resident)]);
            test(&Test {
                context,
                options,
                resident,
                count,
            });
        }
    });
}

/// Runs `work` as a job of the first device.
pub fn on_stream(emulate: Option<bool>, work: impl FnOnce(&Stream) -> Result<()> + Send + 'static) {
    with_context(Precision::F32, |context, _| {
        let (device, options) = (
            context.runtime().device(0).unwrap(),
            Options {
                emulate,
                ..Options::default()
            },
        );
        context
            .call(&options, async move |scope| scope.ask(&device, work).await)
            .wait()
            .unwrap();
    });
}

pub fn new_result(rows: usize, cols: usize, on_host: bool) -> MatrixMut {
    match on_host {
        true => MatrixMut::Host(HostResult::owned(rows, cols).unwrap()),
        false => MatrixMut::Resident(NewResident::default()),
    }
}

pub fn is_untouched(result: MatrixMut) -> bool {
    match result {
        MatrixMut::Host(result) => result.into_vec().unwrap().iter().all(|&x| x == 0.0),
        MatrixMut::Resident(result) => result.get().is_none(),
    }
}

impl Test<'_> {
    fn prec(&self) -> Precision {
        self.options.prec.unwrap()
    }

    pub fn roundoff(&self) -> f64 {
        self.prec().roundoff()
    }

    /// `x` as the test's precision holds it.
    pub fn rounded(&self, x: Dense) -> Dense {
        from_fn(x.rows, x.cols, |i, j| self.prec().round(x.at(i, j)))
    }

    /// The value of a call, which must have launched a kernel on a device.
    pub fn run<T>(&self, call: Call<T>) -> T {
        let watch = call.watch();
        let value = call.wait().unwrap();
        assert!(watch.report().kernel.is_some() && !watch.report().bands.is_empty());
        value
    }

    pub fn upload(&self, x: &Dense, options: &Options) -> MatrixRef {
        let made = NewResident::default();
        let to = MatrixMut::Resident(made.clone());
        api::copy(self.context, x.clone().into(), 0..x.rows, to, options)
            .wait()
            .unwrap();
        MatrixRef::Resident(made.get().unwrap())
    }

    /// `x` in uneven bands on these devices, or with none on the host.
    pub fn placed(&self, x: &Dense, devices: &[usize]) -> MatrixRef {
        let devices: Vec<_> = devices.iter().map(|id| id % self.count).collect();
        let weights = Some((1..=devices.len()).map(|n| n as f64).collect());
        match devices.is_empty() {
            true => x.clone().into(),
            false => self.upload(
                x,
                &Options {
                    weights,
                    ..options(self.prec(), &devices)
                },
            ),
        }
    }

    pub fn operand(&self, x: &Dense) -> MatrixRef {
        match self.resident {
            true => self.upload(x, &self.options),
            false => x.clone().into(),
        }
    }

    pub fn result(&self, rows: usize, cols: usize) -> MatrixMut {
        new_result(rows, cols, !self.resident)
    }

    pub fn fetch(&self, result: MatrixMut) -> Dense {
        let cells = match result {
            MatrixMut::Host(cells) => cells,
            MatrixMut::Resident(made) => {
                let x = made.get().unwrap();
                let (rows, to) = (0..x.rows, HostResult::owned(x.rows, x.cols).unwrap());
                let call = api::copy(
                    self.context,
                    MatrixRef::Resident(x),
                    rows,
                    MatrixMut::Host(to.clone()),
                    &Options::default(),
                );
                call.wait().map(|()| to).unwrap()
            }
        };
        Dense {
            rows: cells.rows(),
            cols: cells.cols(),
            cells: cells.into_vec().unwrap(),
        }
    }

    /// As [`Test::assert_residual`], within 20 times `n` epsilons. The roundings of equal entries
    /// add up in a reflector, and LAPACK's own tests of these routines allow 50.
    #[track_caller]
    pub fn assert_decomposed(&self, found: &Dense, expected: &Dense, scale: f64, n: usize) {
        self.assert_residual(found, expected, 4.0 * scale, n);
    }

    #[track_caller]
    pub fn assert_orthonormal(&self, x: &Dense) {
        let identity = Dense::identity(x.cols).unwrap();
        self.assert_decomposed(&product(&transpose(x), x), &identity, 1.0, x.rows);
    }

    /// LAPACK's test: the difference is within a small multiple of `n` roundoffs of `scale`.
    #[track_caller]
    pub fn assert_residual(&self, found: &Dense, expected: &Dense, scale: f64, n: usize) {
        assert_eq!([found.rows, found.cols], [expected.rows, expected.cols]);
        let difference = from_fn(found.rows, found.cols, |i, j| {
            found.at(i, j) - expected.at(i, j)
        });
        let ratio = norm(&difference) / (scale * n as f64 * self.roundoff());
        assert!(
            ratio < 10.0,
            "the residual is {ratio} times n roundoffs in {:?}",
            self.prec()
        );
    }
}

pub fn from_fn(rows: usize, cols: usize, cell: impl Fn(usize, usize) -> f64) -> Dense {
    Dense::from_fn(rows, cols, cell).unwrap()
}

pub fn random(rows: usize, cols: usize, seed: u64) -> Dense {
    Dense::noise(rows, cols, seed).unwrap()
}

pub fn transpose(x: &Dense) -> Dense {
    from_fn(x.cols, x.rows, |i, j| x.at(j, i))
}

pub fn product(a: &Dense, b: &Dense) -> Dense {
    a.times(b, [false; 2]).unwrap()
}

/// The 1-norm, which is NaN if a cell is.
pub fn norm(x: &Dense) -> f64 {
    let sums = x
        .columns()
        .map(|column| column.iter().map(|x| x.abs()).sum::<f64>().abs());
    sums.max_by(f64::total_cmp).unwrap()
}
