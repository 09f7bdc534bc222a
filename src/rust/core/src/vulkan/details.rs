//! Facts about a device that users ask for, and that no kernel depends on.

use std::ffi::{c_void, CStr};

use ash::{amd, ext, khr, vk};

use super::{Adapter, CoopTypes, Vendor};

const BFLOAT16: &CStr = c"VK_KHR_shader_bfloat16";
const FLOAT8: &CStr = c"VK_EXT_shader_float8";

/// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`, which is newer than ash.
#[repr(C)]
struct Bfloat16Features {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    has_type: vk::Bool32,
    unused: [vk::Bool32; 2],
}

// SAFETY: the structure has Vulkan's layout, and extends this one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Bfloat16Features {}

pub struct Details {
    pub bf16: bool,
    /// The family of chips, by ggml's name for it.
    pub arch: &'static str,
    /// The least and greatest size that a pipeline can ask for, or zeros if it cannot ask.
    pub subgroup_sizes: [u32; 2],
    pub subgroup_shuffle: bool,
    pub subgroup_vote: bool,
    /// The extents of the first cooperative product of halves, or zeros if there is none.
    pub coopmat: [u32; 3],
    pub max_push_constants_size: u32,
}

/// What tells families of chips apart, since Vulkan does not name them.
#[derive(Clone, Copy, Default)]
struct Traits {
    subgroup_sizes: [u32; 2],
    wavefronts_per_simd: u32,
    mixed_sign_dot: bool,
    float8: bool,
    matrix_units: bool,
}

fn arch(vendor: Vendor, traits: Traits) -> &'static str {
    match (vendor, traits.subgroup_sizes) {
        (Vendor::Amd, [64, 64]) => "AMD_GCN",
        (Vendor::Amd, [32, 64]) if traits.float8 => "AMD_RDNA4",
        (Vendor::Amd, [32, 64]) if traits.mixed_sign_dot => "AMD_RDNA3",
        (Vendor::Amd, [32, 64]) if traits.wavefronts_per_simd == 20 => "AMD_RDNA1",
        (Vendor::Amd, [32, 64]) => "AMD_RDNA2",
        (Vendor::Intel, [16, _]) => "INTEL_XE2",
        (Vendor::Nvidia, _) if !traits.matrix_units => "NVIDIA_PRE_TURING",
        _ => "OTHER",
    }
}

impl Adapter {
    /// For a device that was not refused, and so has Vulkan 1.2.
    pub fn details(&self) -> Details {
        let in_core = self.api_version >= vk::API_VERSION_1_3;
        let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut dot = vk::PhysicalDeviceShaderIntegerDotProductProperties::default();
        let mut radeon = vk::PhysicalDeviceShaderCorePropertiesAMD::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup);
        if in_core || self.offers(ext::subgroup_size_control::NAME) {
            all = all.push_next(&mut sizes);
        }
        if in_core || self.offers(khr::shader_integer_dot_product::NAME) {
            all = all.push_next(&mut dot);
        }
        if self.offers(amd::shader_core_properties::NAME) {
            all = all.push_next(&mut radeon);
        }
        let raw = &self.instance.raw;
        // SAFETY: the chain holds only structures that the device knows.
        unsafe { raw.get_physical_device_properties2(self.handle, &mut all) };
        let max_push_constants_size = all.properties.limits.max_push_constants_size;

        let traits = Traits {
            subgroup_sizes: [sizes.min_subgroup_size, sizes.max_subgroup_size],
            wavefronts_per_simd: radeon.wavefronts_per_simd,
            mixed_sign_dot: dot.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated != 0,
            float8: self.offers(FLOAT8),
            matrix_units: self.offers(khr::cooperative_matrix::NAME),
        };
        let in_kernels = |operations| {
            subgroup
                .supported_stages
                .contains(vk::ShaderStageFlags::COMPUTE)
                && subgroup.supported_operations.contains(operations)
        };
        let mut shapes = self.caps.coop_shapes.iter();
        let halves = shapes.find(|shape| shape.types == CoopTypes::F16);
        Details {
            bf16: self.has_bf16(),
            arch: arch(self.caps.vendor, traits),
            subgroup_sizes: traits.subgroup_sizes,
            subgroup_shuffle: in_kernels(vk::SubgroupFeatureFlags::SHUFFLE),
            subgroup_vote: in_kernels(vk::SubgroupFeatureFlags::VOTE),
            coopmat: halves.map_or([0; 3], |shape| [shape.m, shape.n, shape.k]),
            max_push_constants_size,
        }
    }

    fn has_bf16(&self) -> bool {
        if !self.offers(BFLOAT16) {
            return false;
        }
        let mut features = Bfloat16Features {
            s_type: vk::StructureType::from_raw(1_000_141_000),
            p_next: std::ptr::null_mut(),
            has_type: vk::FALSE,
            unused: [vk::FALSE; 2],
        };
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
        let raw = &self.instance.raw;
        // SAFETY: the device offers the extension.
        unsafe { raw.get_physical_device_features2(self.handle, &mut all) };
        features.has_type != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn families_of_chips_are_told_apart() {
        let with = |subgroup_sizes, change: fn(&mut Traits)| {
            let mut traits = Traits {
                subgroup_sizes,
                wavefronts_per_simd: 16,
                ..Traits::default()
            };
            change(&mut traits);
            traits
        };
        let cases = [
            (Vendor::Amd, with([64, 64], |_| ()), "AMD_GCN"),
            (
                Vendor::Amd,
                with([32, 64], |t| t.wavefronts_per_simd = 20),
                "AMD_RDNA1",
            ),
            (Vendor::Amd, with([32, 64], |_| ()), "AMD_RDNA2"),
            (
                Vendor::Amd,
                with([32, 64], |t| t.mixed_sign_dot = true),
                "AMD_RDNA3",
            ),
            (
                Vendor::Amd,
                with([32, 64], |t| t.float8 = true),
                "AMD_RDNA4",
            ),
            (Vendor::Intel, with([16, 32], |_| ()), "INTEL_XE2"),
            (Vendor::Intel, with([8, 32], |_| ()), "OTHER"),
            (Vendor::Nvidia, with([32, 32], |_| ()), "NVIDIA_PRE_TURING"),
            (
                Vendor::Nvidia,
                with([32, 32], |t| t.matrix_units = true),
                "OTHER",
            ),
        ];
        for (vendor, traits, name) in cases {
            assert_eq!(arch(vendor, traits), name);
        }
    }
}
