//! The package's one context.

use std::sync::LazyLock;

use ggmlvk_core::api::Context;

/// It is never dropped: R shuts it down before the process starts to end.
pub fn context() -> &'static Context {
    static CONTEXT: LazyLock<Context> = LazyLock::new(Context::default);
    &CONTEXT
}
