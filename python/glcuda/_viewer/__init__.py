"""The viewer behind `glcuda.show`. `import glcuda` imports none of it."""
