//! R's entry points, which turn R's values into calls of the core's `api`. They run on R's thread
//! only, raise no R error, and hold no lock while R allocates.

use extendr_api::prelude::*;

mod altrep;
mod assemble;
mod call;
mod context;
mod decompose;
mod devices;
mod elementwise;
mod fork;
mod garbage;
mod handle;
mod layers;
mod lifecycle;
mod loans;
mod masks;
mod object;
mod options;
mod preload;
mod product;
mod profile;
mod rapi;
mod reduce;
mod registry;
mod reply;
mod report;
mod residence;
mod resident;
mod route;
mod shortcut;
mod small;
mod solve;
mod stats;
mod testing;
mod values;
mod workload;

extendr_module! {
    mod ggmlvk;
    use assemble;
    use call;
    use decompose;
    use devices;
    use elementwise;
    use shortcut;
    use layers;
    use lifecycle;
    use masks;
    use options;
    use fork;
    use preload;
    use product;
    use profile;
    use reduce;
    use object;
    use residence;
    use small;
    use report;
    use resident;
    use route;
    use solve;
    use stats;
    use testing;
    use values;
}
