//! What errors and reports say.

use amdpatch::Gpu;

#[test]
fn a_gpu_is_known_by_its_product_and_never_taken_for_another_chip() {
    for (product, gpu) in [
        ("780M", "gfx1103"),
        ("AMD Radeon 780M Graphics", "gfx1103"),
        ("RX 580", "gfx803"),
        ("Radeon RX 6600 XT", "gfx1032"),
        ("MI355X", "gfx950"),
    ] {
        assert_eq!(product.parse::<Gpu>().unwrap().to_string(), gpu);
    }
    let complaint = |name: &str| name.parse::<Gpu>().unwrap_err().to_string();
    for unknown in ["790M", "RX 585", "MI260", "navi25"] {
        assert!(!complaint(unknown).contains("did you mean"), "{}", complaint(unknown));
    }
    assert!(complaint("6700 XT").contains("did you mean rx6700xt?"));
    assert!(complaint("gfx1203").contains("did you mean gfx1"));
}
