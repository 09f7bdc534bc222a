//! `compile-shaders FOLDER` makes a compute pipeline from each SPIR-V file in the folder, on Mesa's
//! AMD driver. With `RADV_FORCE_FAMILY` set, that driver needs no card to compile. With no
//! folder, it only opens the device.

use std::error::Error;
use std::fs::File;
use std::path::{Path, PathBuf};

use ash::{khr, vk};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PUSH_BYTES: u32 = 128;

// SPIR-V's numbers for the capabilities that only some of AMD's cards have.
const FLOAT16: u32 = 9;
const STORAGE_BUFFER_16: u32 = 4433;

struct Compiler {
    device: ash::Device,
    layout: vk::PipelineLayout,
    name: String,
    /// The package would not give this device a shader that declares one of these.
    lacking: Vec<u32>,
}

impl Compiler {
    /// Opens the first device with every feature that it has.
    fn open(instance: &ash::Instance) -> Result<Self> {
        // SAFETY: the instance is alive.
        let listed = unsafe { instance.enumerate_physical_devices() }?;
        let &physical = listed.first().ok_or("There is no device.")?;
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: the handle came from this instance.
        unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
        let name = properties.properties.device_name_as_c_str()?;
        let name = name.to_string_lossy().into_owned();
        if driver.driver_id != vk::DriverId::MESA_RADV {
            return Err(format!("{name} is not on Mesa's AMD driver.").into());
        }

        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13);
        // SAFETY: the driver has Vulkan 1.3.
        unsafe { instance.get_physical_device_features2(physical, &mut features) };
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = [khr::shader_non_semantic_info::NAME.as_ptr()];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        // SAFETY: everything that `info` points to is alive.
        let device = unsafe { instance.create_device(physical, &info, None) }?;
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(PUSH_BYTES)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        // SAFETY: `ranges` is alive.
        let layout = unsafe { device.create_pipeline_layout(&info, None) }?;
        let lacking = match v12.shader_float16 & v11.storage_buffer16_bit_access {
            vk::FALSE => vec![FLOAT16, STORAGE_BUFFER_16],
            _ => Vec::new(),
        };
        Ok(Self {
            device,
            layout,
            name,
            lacking,
        })
    }

    /// Whether the shader suits the device, and so was compiled.
    fn compile(&self, path: &Path) -> Result<bool> {
        let words = ash::util::read_spv(&mut File::open(path)?)?;
        if capabilities(&words).any(|needed| self.lacking.contains(&needed)) {
            return Ok(false);
        }
        let code = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the words come from glslang, and each object outlives its use.
        unsafe {
            let module = self.device.create_shader_module(&code, None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(self.layout);
            let cache = vk::PipelineCache::null();
            let made = self.device.create_compute_pipelines(cache, &[info], None);
            self.device.destroy_shader_module(module, None);
            let pipeline = made.map_err(|failure| failure.1)?[0];
            self.device.destroy_pipeline(pipeline, None);
        }
        Ok(true)
    }
}

/// A module lists its capabilities first, straight after its header.
fn capabilities(words: &[u32]) -> impl Iterator<Item = u32> + '_ {
    const OP_CAPABILITY: u32 = (2 << 16) | 17;
    let pairs = words.get(5..).unwrap_or_default().chunks_exact(2);
    pairs.map_while(|pair| (pair[0] == OP_CAPABILITY).then_some(pair[1]))
}

fn main() -> Result<()> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: the loader's initialisers have no preconditions.
    let entry = unsafe { ash::Entry::load() }?;
    // SAFETY: `application` is alive.
    let compiler = Compiler::open(&unsafe { entry.create_instance(&info, None) }?)?;
    let Some(folder) = std::env::args_os().nth(1) else {
        return Ok(());
    };
    let paths = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<PathBuf>>>()?;
    paths.sort();

    let mut compiled = 0;
    for path in &paths {
        // If the driver crashes, the last line names the shader.
        println!("{}", path.display());
        compiled += usize::from(compiler.compile(path)?);
    }
    if compiled == 0 {
        return Err("No shader was compiled.".into());
    }
    let (name, unsuited) = (&compiler.name, paths.len() - compiled);
    println!("{name} compiled {compiled} shaders; {unsuited} others need features that it lacks.");
    Ok(())
}
