//! A body in orbit around a unit mass at the origin.

use graph_runtime::cudarc::driver::DeviceRepr;

/// A position and a velocity, or the rates at which they change.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Body {
    x: f64,
    y: f64,
    vx: f64,
    vy: f64,
}

// SAFETY: it is laid out as the `Body` of `kernels.cu`, and any bits are a valid one.
unsafe impl DeviceRepr for Body {}

impl Body {
    pub(crate) const ZERO: Self = Self { x: 0.0, y: 0.0, vx: 0.0, vy: 0.0 };

    /// At the far end of an ellipse whose period is 2π, whatever its eccentricity.
    pub(crate) fn in_orbit(eccentricity: f64) -> Self {
        let (near, far) = (1.0 - eccentricity, 1.0 + eccentricity);
        Self { x: far, vy: (near / far).sqrt(), ..Self::ZERO }
    }

    /// `self + factor * other`
    pub(crate) fn plus(self, factor: f64, other: Self) -> Self {
        Self {
            x: self.x + factor * other.x,
            y: self.y + factor * other.y,
            vx: self.vx + factor * other.vx,
            vy: self.vy + factor * other.vy,
        }
    }

    pub(crate) fn slope(self) -> Self {
        let rr = self.x * self.x + self.y * self.y;
        let pull = -1.0 / (rr * rr.sqrt());
        Self { x: self.vx, y: self.vy, vx: pull * self.x, vy: pull * self.y }
    }

    pub(crate) fn sum_of_squares(self) -> f64 {
        self.x * self.x + self.y * self.y + self.vx * self.vx + self.vy * self.vy
    }
}
