//! Every light of a scene but the sun, as shaders read it.

use glam::{Affine3A, Vec3};
use wsg_formats::LightKind;

use super::entities::spawned::Spawned;
use super::records::{Instance, LightRecord};
use crate::light::visible_range;
use crate::{Error, PointLight, Scene, SpotLight};

impl LightRecord {
    fn of_point(light: &PointLight) -> Self {
        Self {
            position: light.position,
            range: light.range.abs().min(1e18),
            radiance: light.color * light.intensity,
            cone_scale: 0.0,
            direction: Vec3::ZERO,
            cone_offset: 1.0,
        }
    }

    /// It fades by the square of a ramp between the cosines of its angles, as glTF suggests.
    fn of_spot(spot: &SpotLight) -> Self {
        let cone_scale = 1.0 / (spot.inner_angle.cos() - spot.outer_angle.cos()).max(1e-4);
        let (direction, cone_offset) =
            (spot.direction.normalize_or_zero(), -spot.outer_angle.cos() * cone_scale);
        Self { cone_scale, direction, cone_offset, ..Self::of_point(&spot.light) }
    }

    fn of_model(light: &wsg_formats::Light, world_from_light: Affine3A, factor: f32) -> Self {
        let intensity = (light.intensity * factor).min(1e30);
        let range = if light.range < wsg_formats::Light::UNLIMITED_RANGE {
            light.range
        } else {
            visible_range(intensity)
        };
        let point = PointLight {
            position: world_from_light.translation.into(),
            color: light.color.into(),
            intensity,
            range,
        };
        let direction = world_from_light.transform_vector3(Vec3::NEG_Z).normalize_or_zero();
        let (inner_angle, outer_angle) = (light.inner_cone_angle, light.outer_cone_angle);
        match light.kind {
            LightKind::Directional => Self { range: Self::DIRECTIONAL, direction, ..Self::of_point(&point) },
            LightKind::Spot => {
                Self::of_spot(&SpotLight { light: point, direction, inner_angle, outer_angle })
            }
            _ => Self::of_point(&point),
        }
    }
}

impl Scene {
    /// Refuses numbers that would turn the picture black.
    pub(crate) fn validate_lighting(&self) -> Result<(), Error> {
        self.sun.validate()?;
        self.point_lights.iter().try_for_each(PointLight::validate)?;
        self.spot_lights.iter().try_for_each(SpotLight::validate)?;
        let factor = self.model_light_intensity;
        Error::check_range("intensity of models' lights", factor >= 0.0 && factor.is_finite())?;
        Error::check_range("environment's intensity", self.environment_intensity.is_finite())?;
        Error::check_range("background", self.background.is_finite())
    }

    /// The program's lights and those of the visible models, in the world.
    pub(crate) fn lights(&self) -> impl Iterator<Item = LightRecord> {
        let lit = self.entities.lit_models.iter().map(|&slot| &self.entities.instances[slot]);
        let of_models = lit.filter(|record| !record.has(Instance::HIDDEN)).flat_map(move |record| {
            let (Spawned { tree, detail }, world_from_model) =
                (&self.entities.models[record.slot], record.transform());
            tree.lights.iter().enumerate().map(move |(index, light)| {
                let posed = detail.as_ref().and_then(|it| it.model_from_light.get(index));
                let model_from_light = *posed.unwrap_or(&tree.at_rest[light.node as usize]);
                LightRecord::of_model(light, world_from_model * model_from_light, self.model_light_intensity)
            })
        });
        (self.point_lights.iter().map(LightRecord::of_point))
            .chain(self.spot_lights.iter().map(LightRecord::of_spot))
            .chain(of_models.filter(|light| light.position.is_finite()))
    }
}
