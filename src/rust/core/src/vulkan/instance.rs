//! The Vulkan instance.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{ext, khr, vk, Entry};

use super::call::{call, enumerate};
use super::{drivers, loader, messenger, Adapter};
use crate::Result;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

pub struct Instance {
    pub(super) entry: &'static Entry,
    pub(super) raw: ash::Instance,
    pub(super) api_version: u32,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    /// Whether the validation layer, and with it shader printf, is on.
    pub validating: bool,
}

/// Some releases of MoltenVK use fast math even in kernels that ask it to keep NaN and infinities.
fn no_fast_math() -> vk::LayerSettingEXT<'static> {
    static NEVER: i32 = 0;
    vk::LayerSettingEXT {
        value_count: 1,
        p_values: std::ptr::from_ref(&NEVER).cast(),
        ..Default::default()
    }
    .layer_name(c"MoltenVK")
    .setting_name(c"MVK_CONFIG_FAST_MATH_ENABLED")
    .ty(vk::LayerSettingTypeEXT::INT32)
}

impl Instance {
    /// Starts Vulkan. `None` means that there is no loader or no driver.
    pub fn new(debug: bool) -> Result<Option<Arc<Self>>> {
        let Ok(entry) = loader::entry() else {
            return Ok(None);
        };
        // Shader printf needs 1.3. A 1.0 loader refuses any version but its own.
        let api_version = match loader::api_version(entry) {
            ..vk::API_VERSION_1_1 => return Ok(None),
            version => version.min(vk::API_VERSION_1_3),
        };
        let validating = debug && has_validation_layer(entry)?;
        let list = entry.fp_v1_0().enumerate_instance_extension_properties;
        let offered = enumerate(
            "vkEnumerateInstanceExtensionProperties",
            vk::ExtensionProperties::default(),
            // SAFETY: the array has room for the count.
            |count, items| unsafe { list(std::ptr::null(), count, items) },
        )?;
        let offers = |name| {
            offered
                .iter()
                .any(|e| e.extension_name_as_c_str() == Ok(name))
        };
        let logging = validating || (debug && offers(ext::debug_utils::NAME));
        // MoltenVK is hidden from an instance that does not ask for it.
        let portability = offers(khr::portability_enumeration::NAME);
        let metal = cfg!(target_os = "macos") && offers(ext::layer_settings::NAME);

        let extensions = [
            (logging, ext::debug_utils::NAME),
            (validating, ext::validation_features::NAME),
            (portability, khr::portability_enumeration::NAME),
            (metal, ext::layer_settings::NAME),
        ];
        let extensions: Vec<_> = extensions
            .iter()
            .filter(|e| e.0)
            .map(|e| e.1.as_ptr())
            .collect();
        let application = vk::ApplicationInfo::default()
            .application_name(c"ggmlvk")
            .api_version(api_version);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let printf = [vk::ValidationFeatureEnableEXT::DEBUG_PRINTF];
        let mut features =
            vk::ValidationFeaturesEXT::default().enabled_validation_features(&printf);
        let mut messages = messenger::create_info();
        let exact_math = [no_fast_math()];
        let mut settings = vk::LayerSettingsCreateInfoEXT::default().settings(&exact_math);
        let mut info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&extensions);
        if portability {
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        if metal {
            info = info.push_next(&mut settings);
        }
        if validating {
            info = info.enabled_layer_names(&layers).push_next(&mut features);
        }
        if logging {
            info = info.push_next(&mut messages);
        }

        let raw = call("vkCreateInstance", || {
            // SAFETY: everything that `info` points to is alive.
            match unsafe { entry.create_instance(&info, None) } {
                Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Ok(None),
                result => result.map(Some),
            }
        })?;
        let Some(raw) = raw else {
            return Ok(None);
        };
        drivers::pin();
        let mut instance = Self {
            entry,
            raw,
            api_version,
            messenger: None,
            validating,
        };
        if logging {
            let utils = ext::debug_utils::Instance::new(entry, &instance.raw);
            // SAFETY: the extension is enabled.
            instance.messenger = Some(call("vkCreateDebugUtilsMessengerEXT", || unsafe {
                utils.create_debug_utils_messenger(&messenger::create_info(), None)
            })?);
        }
        Ok(Some(Arc::new(instance)))
    }

    /// Every physical device, usable or not, in the loader's order.
    pub fn adapters(self: &Arc<Self>) -> Result<Vec<Adapter>> {
        let list = self.raw.fp_v1_0().enumerate_physical_devices;
        let none = vk::PhysicalDevice::null();
        let handles = enumerate("vkEnumeratePhysicalDevices", none, |count, items| {
            // SAFETY: the instance is alive, and the array has room for the count.
            match unsafe { list(self.raw.handle(), count, items) } {
                // A driver whose hardware is absent.
                vk::Result::ERROR_INITIALIZATION_FAILED => {
                    *count = 0;
                    vk::Result::SUCCESS
                }
                code => code,
            }
        })?;
        handles
            .into_iter()
            .filter(|&handle| handle != none)
            .map(|handle| Adapter::new(self, handle))
            .collect()
    }
}

fn has_validation_layer(entry: &Entry) -> Result<bool> {
    let list = entry.fp_v1_0().enumerate_instance_layer_properties;
    let layers = enumerate(
        "vkEnumerateInstanceLayerProperties",
        vk::LayerProperties::default(),
        // SAFETY: the array has room for the count.
        |count, items| unsafe { list(count, items) },
    )?;
    Ok(layers
        .iter()
        .any(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER)))
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device holds the instance, so none is left.
        unsafe {
            if let Some(messenger) = self.messenger {
                ext::debug_utils::Instance::new(self.entry, &self.raw)
                    .destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}
