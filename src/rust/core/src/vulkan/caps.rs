//! What a physical device is and can do, as plain values.

use crate::Precision;

/// In the order in which devices are numbered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    #[default]
    Discrete,
    Integrated,
    Virtual,
    Software,
}

impl DeviceKind {
    pub fn name(self) -> &'static str {
        ["discrete", "integrated", "virtual", "software"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Apple,
    Mesa,
    #[default]
    Other,
}

impl Vendor {
    pub fn from_id(id: u32) -> Self {
        match id {
            0x10DE => Self::Nvidia,
            0x1002 => Self::Amd,
            0x8086 => Self::Intel,
            0x106B => Self::Apple,
            0x10005 => Self::Mesa,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        ["NVIDIA", "AMD", "Intel", "Apple", "Mesa", "other"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct QueueFamily {
    pub count: u32,
    pub graphics: bool,
    pub compute: bool,
    pub transfer: bool,
    pub timestamp_bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CoopTypes {
    /// Half-precision factors, single-precision sums.
    F16,
    /// Signed 8-bit factors, 32-bit sums.
    I8,
}

/// A cooperative matrix product that one subgroup can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CoopShape {
    pub types: CoopTypes,
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

/// Every optional feature that is true here is enabled when the device is opened.
#[derive(Clone, Debug, Default)]
pub struct Caps {
    pub name: String,
    pub kind: DeviceKind,
    pub vendor: Vendor,
    pub driver: String,
    pub api_version: String,
    pub uuid: [u8; 16],
    /// Why the device cannot be used at all.
    pub refusal: Option<String>,
    pub fp64: bool,
    /// Half-precision storage and arithmetic.
    pub fp16: bool,
    /// 8-bit storage and arithmetic.
    pub int8: bool,
    pub int64: bool,
    pub integer_dot_product: bool,
    pub coop_shapes: Vec<CoopShape>,
    /// The steps in which a workgroup can size a product, by `NV_cooperative_matrix2`.
    pub workgroup_shapes: Vec<CoopShape>,
    /// Whether a pipeline can ask for full subgroups of `subgroup_size`.
    pub subgroup_size_control: bool,
    pub subgroup_size: u32,
    /// Whether `SignedZeroInfNanPreserve` may be declared, indexed by [`Precision`].
    pub preserves_nan: [bool; 3],
    /// Whether `DenormPreserve` may be declared, indexed by [`Precision`].
    pub preserves_denormals: [bool; 3],
    /// Whether the driver is known to fuse multiply-adds, to round double quotients and roots
    /// correctly, and to leave NaN and infinities alone as it optimises. Vulkan promises none of
    /// that, so kernels for other drivers do more for themselves.
    pub ieee: bool,
    /// Whether every dispatch uses every buffer, so that none may be freed while work is in flight.
    /// MoltenVK names all addressable buffers in each dispatch, and retains none of them.
    pub uses_all_buffers: bool,
    pub shared_bytes: usize,
    pub max_threads: usize,
    /// Multiprocessors or compute units, where the driver tells.
    pub cores: Option<usize>,
    pub total_memory: usize,
    /// The largest buffer, which has to lie in one allocation.
    pub max_allocation: usize,
    /// Whether the host can read and write the device's memory at full speed.
    pub unified: bool,
    pub nanoseconds_per_tick: f64,
    pub queue_families: Vec<QueueFamily>,
}

impl Caps {
    /// The threads in a workgroup to which `workgroup_shapes` apply.
    pub const MATRIX_WORKGROUP: usize = 128;

    /// Whether kernels can read and write numbers of this precision.
    pub fn stores(&self, prec: Precision) -> bool {
        match prec {
            Precision::F64 => self.fp64,
            Precision::F32 => true,
            Precision::F16 => self.fp16,
        }
    }

    /// Names the card and driver, for measurements that hold for these only.
    pub fn identity(&self) -> String {
        format!("{} / {}", self.name, self.driver)
    }

    /// Hides the capabilities in a comma-separated list, so that tests reach the code for
    /// devices that lack them.
    pub fn mask(&mut self, list: &str) {
        for name in list.split(',').map(str::trim) {
            match name {
                "fp64" => self.fp64 = false,
                "fp16" => self.fp16 = false,
                "int8" => self.int8 = false,
                "int64" => self.int64 = false,
                "ieee" => self.ieee = false,
                "dot" => self.integer_dot_product = false,
                "coopmat" => self.coop_shapes.clear(),
                "coopmat2" => self.workgroup_shapes.clear(),
                _ => {}
            }
        }
        self.coop_shapes.retain(|shape| match shape.types {
            CoopTypes::F16 => self.fp16,
            CoopTypes::I8 => self.int8,
        });
        let listed = |types| self.coop_shapes.iter().any(|shape| shape.types == types);
        self.workgroup_shapes.retain(|shape| listed(shape.types));
    }
}
